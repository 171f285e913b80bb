package release

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// tableText is written by the generator in internal/conformance/cloudprovider. Its head explains the rows.
//
//go:embed table.tsv
var tableText string

// nameRow is the life of one name in the components that agree on it.
type nameRow struct {
	components []string // nil for all
	steps      []nameStep
}

// nameStep is a name's state from one version on.
type nameStep struct {
	minor, patch int
	Entry
}

type nameTable struct {
	once     sync.Once
	rows     map[NameKind]map[string][]nameRow
	names    map[NameKind][]string // in the file's order, which is alphabetical
	measured []int
	newest   int
}

// parsedTable stays a zero value until it is asked, so that it costs nothing at start-up.
var parsedTable nameTable

func loadTable() *nameTable {
	parsedTable.once.Do(func() { parsedTable.parse(tableText) })
	return &parsedTable
}

func (t *nameTable) parse(text string) {
	t.rows, t.names = map[NameKind]map[string][]nameRow{GateName: {}, FlagName: {}, PluginName: {}}, map[NameKind][]string{}
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		switch kind := NameKind(fields[0]); kind {
		case "minor":
			t.newest, _ = parseStepVersion(fields[1])
			if fields[2] == "measured" {
				t.measured = append(t.measured, t.newest)
			}
		case GateName, FlagName, PluginName:
			name, row := fields[1], nameRow{}
			if fields[2] != "all" {
				row.components = strings.Split(fields[2], ",")
			}
			for step := range strings.SplitSeq(fields[3], "; ") {
				row.steps = append(row.steps, parseNameStep(strings.Fields(step)))
			}
			if t.rows[kind][name] == nil {
				t.names[kind] = append(t.names[kind], name)
			}
			t.rows[kind][name] = append(t.rows[kind][name], row)
		}
	}
}

// parseStepVersion reads 1.26, 1.26.4 or either with a star. A test holds the table to that form.
func parseStepVersion(text string) (minor, patch int) {
	first, second, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(text, "1."), "*"), ".")
	minor, _ = strconv.Atoi(first)
	patch, _ = strconv.Atoi(second)
	return minor, patch
}

func parseNameStep(words []string) (step nameStep) {
	step.minor, step.patch = parseStepVersion(words[0])
	step.Known = words[1] != "gone"
	for _, word := range words[1:] {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "alpha", "beta", "stable":
			step.Stage = key
		case "deprecated":
			step.Deprecated = true
		case "on":
			step.Default = true
		case "locked":
			step.Locked = true
		case "needs":
			step.Needs = strings.Split(value, ",")
		case "instead":
			step.Instead = value
		}
	}
	return step
}

// steps returns the name's life in one component, oldest first.
func (t *nameTable) steps(kind NameKind, name, component string) []nameStep {
	for _, row := range t.rows[kind][name] {
		if row.components == nil || slices.Contains(row.components, component) {
			return row.steps
		}
	}
	return nil
}

// NewestInTable is the last minor that the table describes. A later one is answered as that one.
func NewestInTable() int { return loadTable().newest }

// Measured reports whether a minor's rows come from its binaries. The others come from its source.
func Measured(minor int) bool { return slices.Contains(loadTable().measured, minor) }
