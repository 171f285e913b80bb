package terminal

import (
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"
)

// padding is what empty cells leave at the end of a row.
var padding = regexp.MustCompile(` +\n`)

// Table aligns rows, each cell of which stays on one line.
func Table(rows [][]string) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Line(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // a strings.Builder cannot fail
	return padding.ReplaceAllString(out.String(), "\n")
}
