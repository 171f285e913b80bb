package capz

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/secret"
)

// object is a JSON object. AKS adds fields every month, and those that we do
// not know must be reported rather than dropped, so bodies are kept as trees.
type object = map[string]any

var (
	//go:embed fields/cluster.txt
	clusterTable string
	//go:embed fields/pool.txt
	poolTable string

	clusterFields, poolFields = parseFields(clusterTable), parseFields(poolTable)
)

// field describes a field of an ARM body, or each item if it is a list.
type field struct {
	name string
	// reference is ASO's name for a field that holds a resource ID.
	reference string
	enum      []string
	// implied is the value that the field has when it is absent.
	implied string
	// effect is what AKS does when the value changes.
	effect capiimport.Effect
	marks  []string
	// children is keyed by folded name, or holds just "*" for a map.
	children map[string]*field
}

// parseFields reads a table. Each line names fields of the less indented line
// above it, and goes on to say of them:
//
//	=a|b       the values that ASO accepts
//	~value     what its absence means
//	>name      it is a resource ID, and ASO's reference to it has this name
//	@mutate, @reimage, @irreversible, @rejected, @unknown
//	           the effect of a change; inherited, and unknown at the top
//	@status    only Azure writes it
//	@secret    it is never kept
//	@private   its name or its text may give a secret away
//	@url       it may hold a password
//	@erased    ASO sends it as empty when it is left out
//	@idkeys    it is a map keyed by resource IDs, and a list of references in ASO
//	@caseless  Azure ignores the letter case of its value
func parseFields(table string) *field {
	parents := []*field{{effect: capiimport.EffectUnknown, children: map[string]*field{}}}
	for line := range strings.Lines(table) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "#" {
			continue
		}
		parents = parents[:strings.Index(line, words[0])/2+1]
		parent := parents[len(parents)-1]
		shared := field{effect: parent.effect, children: map[string]*field{}}
		for _, word := range slices.Backward(words) {
			switch rest := word[1:]; {
			case word[0] == '=':
				shared.enum = strings.Split(rest, "|")
			case word[0] == '~':
				shared.implied = rest
			case word[0] == '>':
				shared.reference = rest
			case slices.Contains([]string{"@mutate", "@reimage", "@irreversible", "@rejected", "@unknown"}, word):
				shared.effect = capiimport.Effect(rest)
			case word[0] == '@':
				shared.marks = append(shared.marks, rest)
			default:
				named := shared
				named.name = word
				parent.children[fold(word)] = &named
			}
		}
		parents = append(parents, &shared)
	}
	return parents[0]
}

// fold undoes the Azure CLI's respelling: enableRbac for enableRBAC, and
// scanInterval for scan-interval.
func fold(name string) string { return strings.ToLower(strings.ReplaceAll(name, "-", "")) }

func (f *field) is(mark string) bool { return f != nil && slices.Contains(f.marks, mark) }

// child finds a field and its spelling in ARM. The keys of maps, and fields that
// the table lacks, keep their spelling. For the latter the field is nil.
func (f *field) child(key string) (*field, string) {
	if f == nil {
		return nil, key
	}
	if entry := f.children["*"]; entry != nil {
		return entry, key
	}
	if child := f.children[fold(key)]; child != nil {
		return child, child.name
	}
	return nil, key
}

// canonical copies a value in ARM's spelling, without nulls and secrets.
func (f *field) canonical(value any) any {
	switch value := value.(type) {
	case object:
		out := object{}
		for key, item := range value {
			if child, name := f.child(key); item != nil && !child.is("secret") {
				if out[name] = child.canonical(item); child.is("private") {
					out[name] = secret.Tree(object{name: item})[name]
				}
			}
		}
		return out
	case []any:
		return mapped(value, f.canonical)
	case string:
		return f.canonicalText(value)
	}
	return value
}

func (f *field) canonicalText(text string) string {
	if f.is("url") {
		return secret.URL(text)
	}
	if f != nil {
		if i := slices.IndexFunc(f.enum, func(v string) bool { return strings.EqualFold(v, text) }); i >= 0 {
			return f.enum[i]
		}
	}
	return text
}
