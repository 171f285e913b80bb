package input

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
)

const (
	nodeA     = "apiVersion: v1\nkind: Node\nmetadata:\n  name: a\n  labels: {day: '2026-01-02', '1': x}\n"
	nodeB     = "apiVersion: v1\nkind: Node\nmetadata: {name: b}\n"
	nodeAJSON = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"a","labels":{"day":"2026-01-02","1":"x"}}}`
	nodeBJSON = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"b"}}`
	both      = nodeA + "---\n" + nodeB
	command   = "kubectl get nodes -o yaml"
)

var nodeKind = schema.GroupKind{Kind: "Node"}

type node struct{ Metadata metav1.ObjectMeta }

func readNodes(texts ...string) ([]node, error) {
	var files []daytwo.File
	for _, text := range texts {
		files = append(files, daytwo.File{Name: "dump.yaml", Data: []byte(text)})
	}
	all, err := Dump(files, command, nodeKind)
	if err != nil {
		return nil, err
	}
	return DecodeAll[node](all, nodeKind)
}

func TestDumpsAsPeopleSaveThemReadAlike(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(both, "\n", "\r\n"))
	testkit.NoError(t, err)
	want := []node{
		{metav1.ObjectMeta{Name: "a", Labels: map[string]string{"day": "2026-01-02", "1": "x"}}},
		{metav1.ObjectMeta{Name: "b"}},
	}
	for name, texts := range map[string][]string{
		"documents":                {both},
		"files in any order":       {nodeB, nodeA},
		"overlapping files":        {both, nodeBJSON},
		"an empty List":            {both, "apiVersion: v1\nitems: []\nkind: List\n"},
		"CRLF":                     {strings.ReplaceAll(both, "\n", "\r\n")},
		"CR":                       {strings.ReplaceAll(both, "\n", "\r")},
		"JSON documents":           {nodeAJSON + "\n---\n" + nodeBJSON + "\n# the end\n"},
		"appended arrays":          {"[" + nodeAJSON + "]\n[" + nodeBJSON + "]"},
		"the last page":            {nodeA, `{"apiVersion":"v1","kind":"List","metadata":{"continue":""},"items":[` + nodeBJSON + "]}"},
		"BOM":                      {"\ufeff" + nodeAJSON, "\ufeff" + nodeB},
		"UTF-16":                   {utf16},
		"comments and blank parts": {"# saved\n---\n---\n" + nodeA + "--- # next\n" + nodeB + "---\n"},
		"unquoted date and key":    {strings.ReplaceAll(both, "'", "")},
		"letter case":              {strings.ReplaceAll(both, "kind: Node", "Kind: node")},
		"List":                     {`{"apiVersion":"v1","kind":"List","items":[` + nodeAJSON + "," + nodeBJSON + "]}"},
		"NodeList from the API":    {nodeA, `{"apiVersion":"v1","kind":"NodeList","items":[{"metadata":{"name":"b"}}]}`},
		"array":                    {"[" + nodeAJSON + "," + nodeBJSON + "]"},
		"appended JSON":            {nodeAJSON + "\n" + nodeBJSON},
		"flow style":               {nodeA, "{apiVersion: v1, kind: Node, metadata: {name: b}}"},
		"other kinds":              {both + "---\napiVersion: longhorn.io/v1\nkind: Node\nmetadata: {name: c}\n"},
		"anchors":                  {nodeA, "x: &x {name: other}\napiVersion: v1\nkind: Node\nmetadata: {<<: *x, name: b}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := readNodes(texts...)
			testkit.NoError(t, err)
			testkit.Equal(t, got, want)
		})
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if !errors.Is(err, daytwo.ErrInvalidInput) || strings.Contains(err.Error(), "CANARY") {
		t.Fatalf("got %v, want invalid input that quotes no secret", err)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q does not say %q", err, part)
		}
	}
}

func TestBadDumpsNameFileCauseAndCommand(t *testing.T) {
	bomb := []byte("a0: &a0 x\n")
	for i := 1; i < 10; i++ {
		bomb = fmt.Appendf(bomb, "a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	nested := strings.Repeat("[", 150) + "x" + strings.Repeat("]", 150)
	var wide []byte
	for i := range 50_001 {
		wide = fmt.Appendf(wide, "k%d: x\n", i)
	}
	for name, test := range map[string]struct{ text, cause string }{
		"secret in a template": {"token: {{CANARY}}\n", "dump.yaml:1: a key is not text"},
		"too many keys":        {string(wide), "more than 50000 keys"},
		"empty":                {"", "is empty"},
		"only comments":        {"# nothing\n---\n", "is empty"},
		"another kind":         {"apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n", "no Node in"},
		"YAML List cut short":  {"apiVersion: v1\nitems:\n- " + nodeAJSON + "\n", "cut short"},
		"List cut at items":    {"apiVersion: v1\nitems:\n", "cut short"},
		"document cut short":   {nodeA + "---\napiVersion: v1\nkind: Node\n", "dump.yaml:7"},
		"JSON cut short":       {nodeAJSON[:50], "cut short"},
		"appended YAML":        {nodeA + nodeB, "separate documents with ---"},
		"one page":             {"apiVersion: v1\nkind: List\nmetadata: {continue: CANARY}\nitems:\n- " + nodeAJSON, "only one page"},
		"a key twice in JSON":  {"{\"kind\": \"a\",\n\"a\": {\"kind\": \"}\\\"\"}, \"k\\u0069nd\" : 1}", `dump.yaml:2: "kind" is already defined at line 1`},
		"second JSON cut":      {nodeAJSON + "\n" + nodeBJSON[:20], "cut short"},
		"a stray bracket":      {nodeAJSON + nodeBJSON + "}", "not valid JSON"},
		"warnings above YAML":  {"Warning: a\nWarning: b\n" + nodeA, "kubectl's warnings"},
		"warnings above JSON":  {"Warning: v1 is deprecated\n" + nodeAJSON, "kubectl's warnings"},
		"warnings below JSON":  {nodeAJSON + "\nWarning: v1 is deprecated\n", "kubectl's warnings"},
		"no separator":         {nodeA + "...\n" + nodeB, "not valid YAML"},
		"secret after ---":     {"--- CANARY\n", "not a Kubernetes object"},
		"a table":              {"NAME   STATUS\na   Ready\n", "not a Kubernetes object"},
		"disagreeing copies":   {nodeA + "---\n" + strings.Replace(nodeB, "name: b", "name: a", 1), "keep one"},
		"not text":             {"\x1f\x8b\x08\xff", "UTF-8"},
		"secret as an alias":   {"token: *CANARY\n", "unknown anchor"},
		"secret with a tag":    {"token: !!int CANARY\n", "cannot decode"},
		"deep nesting":         {strings.Repeat("[", 20000), "depth"},
		"nested lists":         {strings.Repeat("[", 9) + strings.Repeat("]", 9), "nested"},
		"deep JSON":            {strings.Repeat(`{"a":`, 201) + "1" + strings.Repeat("}", 201), "more than 200 levels"},
		"deep through aliases": {"a: &a " + nested + "\nb: " + strings.Replace(nested, "x", "*a", 1), "more than 200 levels"},
		"long keys above many": {`{"` + strings.Repeat("k", 40_000) + `": [` + strings.Repeat(`{"a":1},`, 5000) + "1]}", "keys are too long"},
		"a Markdown block":     {"```yaml\n" + nodeA + "```\n", "line 1 has the ```"},
		"a // comment":         {"// saved\n{\n\"a\": 1}", "line 1 has a // comment"},
		"a no-break space":     {strings.Replace(nodeA, "kind: ", "kind:\u00a0", 1), "line 2 has a no-break space"},
		"a tab":                {strings.Replace(nodeA, "  name", "\tname", 1), "line 4 is indented with a tab"},
		"no possible kind":     {nodeA + "---\n" + strings.Replace(nodeB, "Node", "Node.", 1), `dump.yaml:7: "Node." cannot be a kind`},
		"an alias in itself":   {"a: &a [*a]", "aliases repeat"},
		"a merged text":        {"a: {<<: CANARY}", "dump.yaml:1: << takes a mapping"},
		"JSON cut at a line":   {"{\n\"items\": [\n{},\n", "not valid JSON at line 3"},
		"alias bomb":           {string(bomb), "aliases repeat"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := readNodes(test.text)
			wantError(t, err, "dump.yaml", test.cause, command)
		})
	}
}

func TestWrittenFilesAreNeverMisread(t *testing.T) {
	type spec struct {
		Version string `json:"version"`
		Enabled bool   `json:"enabled"`
	}
	decode := func(text string) (value spec, err error) {
		docs, err := Documents(daytwo.File{Name: "spec.yaml", Data: []byte(text)})
		if err == nil {
			err = docs[0].DecodeStrict(&value)
		}
		return value, err
	}
	got, err := decode("version: '1.30'\nenabled: Yes\n")
	testkit.NoError(t, err)
	testkit.Equal(t, got, spec{Version: "1.30", Enabled: true})
	got, err = decode("enabled: true\n<<: {version: b}\nversion: a\n")
	testkit.NoError(t, err)
	testkit.Equal(t, got, spec{Version: "a", Enabled: true})
	for text, parts := range map[string][]string{
		"\nversion: 1.30":                     {"spec.yaml:2", `"1.30"`},
		"version: 0644":                       {"spec.yaml:1", `"0644"`},
		"tag: 1.0":                            {"spec.yaml:1", "tag", `"1.0"`},
		"tags: [1, 1234e56]":                  {"tags", "in quotes"},
		"id: 123456789012345678901":           {"lose digits"},
		"mask: 0x1F":                          {`"0x1F"`},
		"password: 0123":                      {"write it in quotes"},
		"{\"a\": 1.5,\n\"tag\": 2.0}":         {"spec.yaml:2", `"2.0"`},
		"version: 1.31":                       {"spec.yaml:1", "version", "quotes"},
		"version: yes":                        {"spec.yaml:1", "version", "quotes"},
		"enabled: CANARY":                     {"enabled", "expected bool"},
		"version: a\n<<: {version: b}":        {"spec.yaml:2", "key of line 1", "move the <<"},
		"vrsn: a":                             {"spec.yaml:1", `unknown field "vrsn"`},
		"version: a\nversion: b":              {"spec.yaml:2", "already defined at line 1"},
		`{"version":"a","version":"b"}`:       {`"version" is already defined`},
		strings.Repeat("#", MaxWrittenSize+1): {"larger than 8 MiB"},
	} {
		_, err := decode(text)
		wantError(t, err, parts...)
	}
}

func TestNumbersThatSurviveAreRead(t *testing.T) {
	docs, err := Documents(daytwo.File{Data: []byte("[0, -3, 0.5, .25, 1.31, 1e-07, 9007199254740993, 1.0.0, '1.0'] # YAML")})
	testkit.NoError(t, err)
	testkit.Equal(t, string(docs[0].JSON), `[0,-3,0.5,0.25,1.31,1e-7,9007199254740993,"1.0.0","1.0"]`)
}

func TestADumpMeansWhatItMeansToKubernetes(t *testing.T) {
	docs, err := Printed(daytwo.File{Data: []byte("[y, n, Yes, off, yEs, 'y', 1.0]")})
	testkit.NoError(t, err)
	testkit.Equal(t, string(docs[0].JSON), `[true,false,true,false,"yEs","y",1]`)
}

// spelling draws YAML in flow style, with the scalars on which YAML's versions differ.
func spelling(t *rapid.T, depth int) string {
	scalar := rapid.OneOf(rapid.StringMatching(`[-+]?[0-9a-fxob_.]{1,5}|[yYnNoO][eEnNfFoO]?[sSfF]?|[1-9][0-9]{17,21}`), rapid.SampledFrom([]string{
		"~", "null", "Null", "True", "FALSE", "tRUE", "-0", "+1", "1e3", "1:30", "2026-01-02", "2026-01-02T03:04:05Z", "---", "...", "a b", "<<", "=",
		"'y'", `"\t<\u00e9\"\\"`, "!!str 1", "!!int '1'", "!!float 1", "!!binary aGk=", "!mine y", "!!bool yes", "*text", "*map",
		"{<<: *map, a: 2}", "{a: 2, <<: *map}", "{<<: [{a: 3, <<: {c: 1}}, *map]}", "{y: 1, 010: 2, 1.50: 3, *text : 4}",
	}))
	if depth == 0 || rapid.Bool().Draw(t, "scalar") {
		return scalar.Draw(t, "value")
	}
	return fmt.Sprintf(rapid.SampledFrom([]string{"[%s , %s ]", "{a: %s , b: %s }"}).Draw(t, "shape"), spelling(t, depth-1), spelling(t, depth-1))
}

func TestAnyYAMLDumpDecodesAsKubernetesDecodesIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := "text: &text on-call\nmap: &map {a: 1, b: n}\nblock: |\n  y\nempty:\nvalue: [" + spelling(t, 4) + " ]\n"
		var got, want any
		wantErr := utilyaml.Unmarshal([]byte(text), &want)
		docs, err := Printed(daytwo.File{Data: []byte(text)})
		testkit.Equal(t, err != nil, wantErr != nil)
		if err == nil {
			testkit.NoError(t, utiljson.Unmarshal(docs[0].JSON, &got))
			testkit.Equal(t, testkit.JSON(t, got), testkit.JSON(t, want))
		}
	})
}

func TestDenseFilesAreRefusedBeforeTheyAreDecoded(t *testing.T) {
	for cause, text := range map[string]string{
		"million values, the limit for YAML; save it with kubectl get -o json": "a: [" + strings.Repeat("a,", maxYAMLSigns) + "]",
		"this one object":  `{"apiVersion":"v1","kind":"Pod","x":[` + strings.Repeat("{},", maxObjectMappings) + "{}]}",
		"million mappings": "[" + strings.Repeat("{},", maxMappings) + "{}]",
	} {
		_, err := readNodes(text)
		wantError(t, err, "dump.yaml", cause)
	}
	wantError(t, checkYAMLSize("dump.yaml", make([]byte, maxYAMLSize+1)), "larger than 256 MiB", "-o json")
	wantError(t, (&tally{values: maxValues - 2}).add(Document{JSON: []byte("[1,2]")}), "million values")
	_, err := flatten(make([]Object, maxObjects), Object{Document: Document{JSON: []byte(nodeAJSON)}}, 0)
	wantError(t, err, "more than 500000 objects")
}

func TestObjectsOfJSONAreNoCopies(t *testing.T) {
	data := []byte(`{"apiVersion":"v1","kind":"List","items":[` + nodeAJSON + "]}\n" + nodeBJSON)
	all, err := Dump([]daytwo.File{{Data: data}}, command)
	testkit.NoError(t, err)
	for i, text := range []string{nodeAJSON, nodeBJSON} {
		testkit.Equal(t, &all[i].JSON[0] == &data[strings.Index(string(data), text)], true)
	}
}

func FuzzDump(f *testing.F) {
	for _, seed := range []string{both, nodeAJSON, "a: &a [*a]", "? [a]\n: b", "a: .inf", "--- |\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := readNodes(text); err != nil && !errors.Is(err, daytwo.ErrInvalidInput) {
			t.Fatalf("%v is not invalid input", err)
		}
	})
}
