package capz_test

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/internal/testkit"
)

func drawShapes(t *rapid.T) []edits {
	var drawn []edits
	for _, name := range rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(shapes))), 0, 8).Draw(t, "shapes") {
		drawn = append(drawn, shapes[name])
	}
	return drawn
}

func TestOurOwnManifestsPredictNoChange(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := shop(t, drawShapes(t)...)
		before := testkit.JSON(t, s)
		api := rapid.SampledFrom(apis).Draw(t, "api")
		plan := testkit.ViaJSON(t, planImport(t, s, api))
		requireNoChange(t, s, plan)
		testkit.Equal(t, testkit.JSON(t, s), before)
		again := planImport(t, tagged(t, s, plan), api)
		testkit.Equal(t, again.Steps, []daytwo.Step{})
		testkit.Equal(t, again.Stages, plan.Stages)
	})
}

func TestAnyKeySurvivesByteForByte(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.SampledFrom([]string{sshKey, " ", "x"}).Draw(t, "start") + rapid.String().Draw(t, "comment") +
			rapid.SampledFrom([]string{"", "\n", "\r\n", " \n\n"}).Draw(t, "end")
		s := shop(t, edits{"properties.linuxProfile.ssh.publicKeys.0.keyData": key})
		const path = "linuxProfile.ssh.publicKeys.0.keyData"
		testkit.Equal(t, valueAt(objectsOf(t, managed(t, planImport(t, s, capz.ASO))), asoCluster+path), any(key))

		legacy := objectsOf(t, managed(t, planImport(t, s, capz.Legacy)))
		if encoded := valueAt(legacy, controlPlane+"sshPublicKey"); encoded != nil {
			testkit.Equal(t, encoded, any(base64.StdEncoding.EncodeToString([]byte(key))))
			return
		}
		var patch any // the webhook would refuse this key
		testkit.NoError(t, json.Unmarshal([]byte(valueAt(legacy, controlPlane+"asoManagedClusterPatches.0").(string)), &patch))
		testkit.Equal(t, valueAt(patch, "spec."+path), any(key))
	})
}

func TestNoForeignTagIsLost(t *testing.T) {
	t.Parallel()
	keys := rapid.OneOf(rapid.StringMatching(`[^<>%&\\?/|]{1,12}`), rapid.SampledFrom([]string{"Name", "NAME", ownedTag, "id", "on", "1.30"}))
	values := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"yes", "1.30", "0644", "null", "2026-01-01", "1e3"}))
	rapid.Check(t, func(t *rapid.T) {
		tags := rapid.MapOfN(keys, values, 1, 12).Draw(t, "tags")
		s := shop(t, edits{"tags": tags})
		for api, path := range map[capz.API]string{capz.ASO: asoCluster + "tags", capz.Legacy: controlPlane + "additionalTags"} {
			plan := planImport(t, s, api)
			requireNoChange(t, s, plan)
			written := valueAt(objectsOf(t, managed(t, plan)), path).(object)
			for key, value := range tags {
				testkit.Equal(t, written[key], any(value))
			}
			testkit.Equal(t, len(written), len(tags)+len(plan.Tags))
		}
	})
}

var acronym = regexp.MustCompile(`[A-Z]{2,}|-[a-z]`)

// asCLI rewrites a body as az prints it: no "properties", acronyms as words,
// hyphenated names in camel case, and nulls. The keys of maps stay.
func asCLI(value any, isMap bool) any {
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = asCLI(value[i], false)
		}
	case object:
		out := object{}
		if properties, ok := value["properties"].(object); ok {
			delete(value, "properties")
			maps.Copy(value, properties)
			out["resourceGroup"], out["systemData"], out["podIdentityProfile"] = "group", nil, nil
		}
		for key, item := range value {
			item = asCLI(item, slices.Contains([]string{"tags", "nodeLabels", "addonProfiles", "config", "userAssignedIdentities"}, key))
			if !isMap {
				key = acronym.ReplaceAllStringFunc(key, func(word string) string {
					word = strings.TrimPrefix(word, "-")
					return strings.ToUpper(word[:1]) + strings.ToLower(word[1:])
				})
			}
			out[key] = item
		}
		return out
	}
	return value
}

func requireSamePlanInBothForms(t testkit.T, arm daytwo.File) {
	var body any
	testkit.NoError(t, json.Unmarshal(arm.Data, &body))
	cli := jsonFile(t, asCLI(body, false))
	for _, api := range apis {
		testkit.Equal(t, planImport(t, decode(t, cli), api), planImport(t, decode(t, arm), api))
	}
}

func TestARMAndCLIJSONGiveTheSamePlan(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		requireSamePlanInBothForms(t, edited(t, "testdata/shop.json", drawShapes(t)...))
	})
}
