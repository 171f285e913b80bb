package cli

import (
	"regexp"
	"strings"

	"github.com/daytwo/daytwo/internal/terminal"
)

// markdown is a result's own Markdown, if it has that method, and else its text in a code block.
func markdown(result Result) string {
	if own, ok := result.(interface{ Markdown() string }); ok {
		return own.Markdown()
	}
	return Fenced(result.String())
}

// Fenced returns a Markdown code block that nothing in the text can end.
func Fenced(text string) string {
	fence := "``" + delimiter(text)
	return fence + "text\n" + strings.TrimRight(terminal.Text(text), "\n") + "\n" + fence + "\n"
}

// MarkdownTable is [terminal.Table] in Markdown.
func MarkdownTable(rows [][]string) string {
	var out strings.Builder
	for i, row := range rows {
		for _, cell := range row {
			out.WriteString("| " + strings.ReplaceAll(literal(cell), "|", `\|`) + " ")
		}
		out.WriteString("|\n")
		if i == 0 {
			out.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return out.String()
}

var (
	plainWords = regexp.MustCompile(`^[\pL\pN ,]*$`)
	backticks  = regexp.MustCompile("`+")
)

// literal uses a code span, since GitHub makes a mention of @name and a link of a URL even after a backslash.
func literal(text string) string {
	if text = terminal.Line(text); plainWords.MatchString(text) {
		return text
	}
	if quote := delimiter(text); quote != "`" {
		return quote + " " + text + " " + quote
	}
	return "`" + text + "`"
}

// delimiter is a run of backticks longer than any in the text.
func delimiter(text string) string {
	var longest string
	for _, run := range backticks.FindAllString(text, -1) {
		longest = max(longest, run)
	}
	return longest + "`"
}
