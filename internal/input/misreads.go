package input

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/daytwo/daytwo/internal/secret"
)

const usualCauses = "is it cut short or wrongly indented, or were a tool's warnings saved with it (2>&1)?"

// pasteDamage is what web pages, chats and editors leave in a text, with what to do about it.
var pasteDamage = []struct {
	sign *regexp.Regexp
	fix  string
}{
	{regexp.MustCompile("(?m)^```"), "has the ``` of a Markdown block; remove those lines"},
	{regexp.MustCompile(`(?m)^//`), "has a // comment; remove it, or begin it with #"},
	{regexp.MustCompile(`(?m)^ *([\w./-]+:|-)?\x{a0}`), "has a no-break space, as text from a web page does; type a plain space"},
	{regexp.MustCompile(`(?m)^ *\t[ \t]*(- |[\w./-]+:)`), "is indented with a tab; use spaces"},
}

// likelyCause says why a text that does not parse may be so.
func likelyCause(text []byte) string {
	start := text[:min(len(text), 1<<20)] // nobody pastes more
	for _, damage := range pasteDamage {
		if at := damage.sign.FindIndex(start); at != nil {
			return fmt.Sprintf("line %d %s. If that is not the cause, %s", lineAt(text, at[0]), damage.fix, usualCauses)
		}
	}
	return usualCauses
}

// possibleKind matches what a server takes for a kind, and a template's variable.
var possibleKind = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$|[${]`)

func repeatedKey(name, key string, line, earlier int) error {
	return Errorf("%s:%d: %q is already defined at line %d; give each key once, and separate documents with ---", name, line, key, earlier)
}

// isLossy reports whether a number would not be passed on as it is written: 1.30 becomes
// 1.3, 1.0 becomes 1, 0644 becomes 420, and the commit 1234e56 becomes 1.234e+59.
func isLossy(number string) bool {
	if whole, err := strconv.ParseInt(number, 10, 64); err == nil {
		return strconv.FormatInt(whole, 10) != number
	}
	if strings.HasPrefix(number, ".") {
		number = "0" + number
	}
	value, err := strconv.ParseFloat(number, 64)
	return err != nil || !strings.ContainsAny(number, ".e") ||
		number != strconv.FormatFloat(value, 'f', -1, 64) && number != strconv.FormatFloat(value, 'g', -1, 64)
}

func lossyNumber(name, key, number string, line int) error {
	const longest = 5 // of versions and file modes; a longer one may be a password
	quoted := "it in quotes"
	if len(number) <= longest && !secret.Key(key) && key != "value" {
		quoted = fmt.Sprintf("%q", number)
	}
	return Errorf("%s:%d: the value of %s would be read as a number and lose digits; write %s for text, or the plain decimal number",
		name, line, cmp.Or(key, "an item"), quoted)
}

// OnePage is the error for a reply that holds a token for the next page of its list.
func OnePage(place string) error {
	return Errorf("%s: this is only one page of a list, and what is on the others would be taken not to exist; "+
		"save the whole list, with no limit", place)
}

// lateMerge refuses a << that brings in a key which stands above it. By YAML's rules that
// key keeps its value, but kubectl and Helm overwrite it.
func lateMerge(name string, mapping *yaml.Node) error {
	at := slices.IndexFunc(mapping.Content, isMergeKey)
	if mapping.Kind != yaml.MappingNode || at <= 0 || at%2 == 1 {
		return nil
	}
	var merged map[string]yaml.Node
	_ = (&yaml.Node{Kind: yaml.MappingNode, Content: mapping.Content[at : at+2]}).Decode(&merged) // decoding the document reports an error
	for i := 0; i < at; i += 2 {
		if _, both := merged[mapping.Content[i].Value]; both {
			return Errorf("%s:%d: this << also sets the key of line %d, and programs disagree on which wins; move the << above that key",
				name, mapping.Content[at].Line, mapping.Content[i].Line)
		}
	}
	return nil
}
