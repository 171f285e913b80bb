// Package planted puts secrets of many shapes into inputs, and looks for them in what comes out.
// It serves the tests of packages that are two folders deep.
package planted

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/testkit"
)

const (
	// Canary is in every planted secret, and nothing gives it away by itself.
	Canary = "zqxj"
	// Ordinary is planted beside them, and must show.
	Ordinary = "marmalade"
)

var (
	// tellingTexts hold a secret that shows wherever they stand.
	tellingTexts = []string{
		"http://me:%s@proxy:3128", "me:%s@proxy:3128", "https://%s@git.example.com/a.git", "mysql://me:p/%s@tcp(db:3306)/k3s",
		"https://a.blob.core.windows.net/b?sv=1&sig=%s", "AccountName=a;AccountKey=%s==;EndpointSuffix=b", "Bearer %s",
		"Authorization: Basic %s", "--client-secret=%s", `{"user":"me","password":"%s"}`, "eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ.%s",
		"-----BEGIN RSA PRIVATE KEY-----\n%s\n-----END RSA PRIVATE KEY-----", "https://hooks.slack.com/services/T0/B0/%s",
		"Token 4f%s9c", "ApiKey aW%sQ6==", `Digest username="me", response="%s"`,
	}
	tellingNames = []string{"password", "apiKey", "client_secret", "auth-token", "DB_PASS", "connectionString", "sasToken", "accountKey"}
)

type object = map[string]any

// Trial plants secrets in one program's inputs, and gathers all that comes out.
type Trial struct {
	*testing.T
	Draws  *rapid.T
	Output strings.Builder
	// Working keeps to flags that Kubernetes knows, since an apply refuses any other.
	Working bool
}

// Secret returns a word that only its place gives away.
func (t *Trial) Secret() string {
	return rapid.StringMatching(`[a-zA-Z0-9]{0,4}`+Canary+`[a-zA-Z0-9]{0,6}`).Draw(t.Draws, "secret")
}

// Text returns a secret that shows wherever it stands.
func (t *Trial) Text() string {
	return fmt.Sprintf(rapid.SampledFrom(tellingTexts).Draw(t.Draws, "shape"), t.Secret())
}

// pair returns a secret that its name or its text gives away.
func (t *Trial) pair() (name, value string) {
	switch rapid.IntRange(0, 4).Draw(t.Draws, "way") {
	case 0:
		return rapid.SampledFrom(tellingNames).Draw(t.Draws, "name"), t.Secret()
	case 1:
		return "setting", "a: 1\n" + rapid.SampledFrom(tellingNames).Draw(t.Draws, "name") + ": " + t.Secret() + "\n"
	case 2:
		return "setting", rapid.SampledFrom([]string{"Token ", "token ", "SSWS ", "apikey "}).Draw(t.Draws, "scheme") + t.Secret()
	}
	return "setting", t.Text()
}

// Values returns a secret and an ordinary value, under keys with this prefix.
func (t *Trial) Values(prefix string) map[string]any {
	name, value := t.pair()
	return object{prefix + name: value, prefix + "beside": Ordinary}
}

// Flag returns a secret as name=value.
func (t *Trial) Flag() string {
	if t.Working {
		return "tls-cert-file=https://me:" + t.Secret() + "@vault"
	}
	name, value := t.pair()
	return name + "=" + value
}

// Env returns a list of variables.
func (t *Trial) Env() []any {
	return []any{object{"name": "ANYTHING", "value": t.Secret()}, object{"name": "HTTPS_PROXY", "value": "http://me:" + t.Secret() + "@proxy"}}
}

// File reads a sample by its path in the repository, plants secrets wherever any object can hold them,
// and lets more do the rest.
func (t *Trial) File(path string, more func(object)) daytwo.File {
	docs, err := input.Printed(testkit.File(t, "../../"+path))
	testkit.NoError(t, err)
	var texts []string
	for _, doc := range docs {
		var o object
		testkit.NoError(t, doc.Decode(&o))
		if t.plant(o); more != nil {
			more(o)
		}
		text, err := yaml.Marshal(o)
		testkit.NoError(t, err)
		texts = append(texts, string(text))
	}
	return daytwo.File{Name: path, Data: []byte(strings.Join(texts, "---\n"))}
}

func (t *Trial) plant(node any) {
	if list, isList := node.([]any); isList {
		for _, item := range list {
			t.plant(item)
		}
	}
	o, _ := node.(object)
	for _, key := range slices.Sorted(maps.Keys(o)) {
		t.plant(o[key])
	}
	switch {
	case o["kind"] == "Secret":
		maps.Copy(at(o, "data"), object{"token": base64.StdEncoding.EncodeToString([]byte(t.Secret()))})
	case o["kind"] == "CloudCredential":
	case o["metadata"] != nil && o["kind"] != nil:
		maps.Copy(at(o, "metadata", "annotations"), t.Values("example.com/"))
	case o["image"] != nil:
		o["env"], o["args"] = t.Env(), []any{"--" + t.Flag()}
	case o["type"] != nil && o["status"] != nil:
		o["status"], o["message"] = "False", Ordinary+" failed with "+t.Text()
	}
}

func at(o object, path ...string) object {
	for _, key := range path {
		if o[key] == nil {
			o[key] = object{}
		}
		o = o[key].(object)
	}
	return o
}

// Check runs a trial with each of so many seeds. No secret may come out, and the ordinary value must.
func Check(t *testing.T, rounds int, run func(*Trial)) {
	t.Helper()
	trials := rapid.Custom(func(draws *rapid.T) string {
		trial := &Trial{T: t, Draws: draws}
		run(trial)
		return trial.Output.String()
	})
	for seed := range rounds {
		output := trials.Example(seed)
		if i := strings.Index(output, Canary); i >= 0 {
			t.Fatalf("with the seed %d, a secret came out: %s", seed, output[max(i-300, 0):min(i+100, len(output))])
		}
		testkit.Contains(t, output, Ordinary)
	}
}
