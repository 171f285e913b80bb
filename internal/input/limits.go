package input

import "bytes"

// The limits keep the reading of any file within 8 GiB. Its size alone would not:
// "{}," is three bytes in a file, and hundreds in memory.
const (
	// MaxWrittenSize limits the files that people write, as opposed to dumps.
	MaxWrittenSize = 8 << 20
	// MaxDepth limits the nesting of what people write. Comparing two trees takes
	// the square of it. A dump or a plan wraps those values, so it may have twice as much.
	MaxDepth = 100

	maxYAMLSize  = 256 << 20
	maxYAMLSigns = 12_000_000
	maxValues    = 25_000_000
	maxMappings  = 5_000_000
	maxKeys      = 50_000
	// Decoding an object copies its lists as they grow.
	maxObjectMappings = 250_000
	maxObjects        = 500_000
)

const saveLess = "save only the kinds and the namespaces that the command needs"

// checkYAMLSize comes before the parser, which builds a whole document in memory,
// with up to two nodes for each of the signs that are counted here.
func checkYAMLSize(name string, text []byte) error {
	const useJSON = "save it with kubectl get -o json, which takes far less memory (if it is meant to be JSON, it is not valid: " + usualCauses + ")"
	if len(text) > maxYAMLSize {
		return Errorf("%s is larger than %d MiB, the limit for YAML; %s", name, maxYAMLSize>>20, useJSON)
	}
	signs := 0
	for _, sign := range []string{":", ",", "[", "{", "?", "- ", "-\t", "-\n", "-\r"} {
		signs += bytes.Count(text, []byte(sign))
	}
	if signs > maxYAMLSigns {
		return Errorf("%s has more than about %d million values, the limit for YAML; %s", name, maxYAMLSigns/1_000_000, useJSON)
	}
	return nil
}

// tally holds the documents of one file to the limits.
type tally struct {
	written          bool
	values, mappings int
}

// Bounded holds values that a Go program gives, as JSON, to the limits of a file that a person wrote.
func Bounded(name string, data []byte) error {
	return (&tally{written: true}).add(Document{Place: name, JSON: data})
}

func (t *tally) add(doc Document) error {
	deepest := 2 * MaxDepth
	if t.written {
		deepest = MaxDepth
	}
	// A plan names each value by its whole path, so a long key counts again for every key below it.
	above, path, text, room := make([]int, 0, 16), 0, 0, 64*int64(len(doc.JSON))+1<<20
	t.values++
	for i := 0; i < len(doc.JSON); i++ {
		switch start := i; doc.JSON[i] {
		case '"':
			i = closingQuote(doc.JSON, i)
			text = i - start
		case ':':
			path = above[len(above)-1] + text
			if room -= int64(path); room < 0 {
				return Errorf("%s: its keys are too long for how many values are nested under them; use shorter keys or fewer levels", doc.Place)
			}
		case ',':
			t.values++
		case '}', ']':
			path, above = above[len(above)-1], above[:len(above)-1]
		case '{':
			t.mappings++
			fallthrough
		case '[':
			t.values++
			if above = append(above, path); len(above) > deepest {
				return Errorf("%s: its values are nested to a depth of more than %d levels, which is the limit", doc.Place, deepest)
			}
		}
	}
	if t.values > maxValues || t.mappings > maxMappings {
		return Errorf("%s: the file has more than %d million values or %d million mappings; %s",
			doc.Place, maxValues/1_000_000, maxMappings/1_000_000, saveLess)
	}
	return nil
}

func tooManyKeys(name string, line int) error {
	return Errorf("%s:%d: a mapping has more than %d keys", name, line, maxKeys)
}
