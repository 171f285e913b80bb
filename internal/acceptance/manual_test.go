package acceptance

import (
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var (
	codeBlock       = regexp.MustCompile("(?s)```(go|sh)\n(.*?)```")
	outputBlock     = regexp.MustCompile("(?s)```text\n(.*?)```")
	link            = regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)
	oneCommandALine = strings.NewReplacer("\\\n", "", " | ", "\n")
	// Scripts have no comments or redirects after a command, and name our programs bare.
	shellOnly = regexp.MustCompile(` +# .*$| > \S+$`)
	program   = regexp.MustCompile(`^go run \./examples/(\w+ |doctor$)`)
)

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

// A Go snippet must be cut from a file that compiles, and a command must stand
// in a script or a test that runs it.
func TestTheManualIsCompiledAndRun(t *testing.T) {
	files := tree(t)
	var goCode, commands strings.Builder
	for name, text := range files {
		if path.Ext(name) == ".go" {
			goCode.WriteString(squeeze(text))
		}
		if path.Ext(name) == ".txtar" || strings.HasSuffix(name, "_test.go") || name == ".ci/run" {
			commands.WriteString(text)
		}
	}
	for name, text := range files {
		if path.Ext(name) != ".md" {
			continue
		}
		for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
			if block[1] == "go" {
				if !strings.Contains(goCode.String(), squeeze(block[2])) {
					t.Errorf("%s: no Go file holds this snippet:\n%s", name, block[2])
				}
				continue
			}
			for line := range strings.Lines(oneCommandALine.Replace(block[2])) {
				command := program.ReplaceAllString(squeeze(shellOnly.ReplaceAllString(strings.TrimSpace(line), "")), "$1")
				if !regexp.MustCompile(`(?m)(^|[ "` + "`])" + regexp.QuoteMeta(command) + `($| &|["` + "`])").MatchString(commands.String()) {
					t.Errorf("%s: no test runs: %s", name, command)
				}
			}
		}
		for _, target := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
			if _, err := os.Stat(path.Join(root, path.Dir(name), target[1])); err != nil {
				t.Errorf("%s: broken link: %v", name, err)
			}
		}
	}
}

// Output that the manual shows must stand in a file that a test compares with a program's.
func TestTheManualShowsRealOutput(t *testing.T) {
	files := tree(t)
	var printed strings.Builder
	for name, text := range files {
		if strings.Contains(name, "testdata/") {
			printed.WriteString(text)
		}
	}
	for name, text := range files {
		if path.Ext(name) != ".md" {
			continue
		}
		for _, block := range outputBlock.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(printed.String(), block[1]) {
				t.Errorf("%s: no test expects this output:\n%s", name, block[1])
			}
		}
	}
}
