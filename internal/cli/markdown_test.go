package cli

import (
	"testing"

	"github.com/daytwo/daytwo/internal/testkit"
)

func TestTextStaysTextInMarkdown(t *testing.T) {
	testkit.Equal(t, Fenced("a\n```\n![b](c)\x1b\n"), "``````text\na\n```\n![b](c)\\x1b\n``````\n")
	for cell, want := range map[string]string{
		"3 steps, 1 risk": "3 steps, 1 risk",
		"@everyone":       "`@everyone`",
		"www.example.com": "`www.example.com`",
		"<img src=x>":     "`<img src=x>`",
		"a|b\n| c":        "`a\\|b\\n\\| c`",
		"`a` *b*":         "`` `a` *b* ``",
	} {
		testkit.Equal(t, MarkdownTable([][]string{{"NAME"}, {cell}}), "| NAME |\n|---|\n| "+want+" |\n")
	}
}
