package acceptance

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testkit"
)

const findingsIntro = `# Finding codes

Every finding has a stable code, a severity, the object that it is about, a message and a fix. A
` + "`blocker`" + ` stops a plan from being applied and makes a program exit 2. A blocker whose ` + "`risk`" + ` is
true can be accepted with ` + "`--allow CODE`" + ` or ` + "`--allow CODE=OBJECT`" + `, or with a ` + "`daytwo.Allowance`" + ` in the
planner's options, and then shows as a warning. The others describe what cannot work.

This page is generated from each package's ` + "`codes.go`" + `.
`

var (
	declaredCode   = regexp.MustCompile(`daytwo\.Code = "`)
	documentedCode = regexp.MustCompile(`// Code(\w+): (.+(?:\n\t//.+)*?)\n\t// Fix: (.+(?:\n\t//.+)*)\n\tCode(\w+) +daytwo\.Code = "(\w+)"`)
	literalCode    = regexp.MustCompile(`\bCode: +"|daytwo\.Code\(`)
)

func TestEveryCodeIsInTheManual(t *testing.T) {
	files := tree(t)
	cell := func(text string) string {
		text = strings.NewReplacer("\n\t//", "", "|", `\|`).Replace(text)
		return strings.ToUpper(text[:1]) + text[1:]
	}
	var page strings.Builder
	var names []string
	page.WriteString(findingsIntro)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			continue
		}
		text := files[name]
		codes := documentedCode.FindAllStringSubmatch(text, -1)
		if len(codes) != len(declaredCode.FindAllString(text, -1)) || literalCode.MatchString(text) && strings.Contains(text, "daytwo.Finding") {
			t.Errorf("%s has a code without its meaning and fix", name)
		}
		if len(codes) > 0 {
			fmt.Fprintf(&page, "\n## %s\n\n| Code | Meaning | Fix |\n|---|---|---|\n", path.Dir(name))
		}
		slices.SortFunc(codes, func(a, b []string) int { return strings.Compare(a[1], b[1]) })
		for _, code := range codes {
			testkit.Equal(t, []string{code[4], code[5]}, []string{code[1], code[1]})
			names = append(names, code[1])
			fmt.Fprintf(&page, "| `%s` | %s | %s |\n", code[1], cell(code[2]), cell(code[3]))
		}
	}
	testkit.Golden(t, root+"/docs/findings.md", page.String())
	slices.Sort(names)
	testkit.Golden(t, root+"/internal/cli/codes.txt", strings.Join(slices.Compact(names), "\n")+"\n")
}
