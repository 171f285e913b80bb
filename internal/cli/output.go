package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/internal/terminal"
)

// Result is what a command prints: a struct that embeds [daytwo.Plan]. Its
// fields are the JSON and its String method is the text.
type Result interface {
	fmt.Stringer
	Err() error
	Empty() bool
}

// planOf returns the plan that a result embeds.
func planOf(result Result) daytwo.Plan {
	if plan, ok := result.(daytwo.Plan); ok {
		return plan
	}
	return reflect.ValueOf(result).FieldByName("Plan").Interface().(daytwo.Plan)
}

// Print writes the result of a command that applies nothing, once per run. Its
// error sets the exit status.
func (a *App) Print(result Result) error {
	if err := a.print(result); err != nil || !a.exitCode || result.Empty() {
		return err
	}
	return errSteps
}

// print returns an error if a finding stops the run.
func (a *App) print(result Result) (err error) {
	a.reading.end()
	switch a.format {
	case "text":
		_, err = fmt.Println(strings.TrimRight(forTerminal(terminal.Text(result.String())), "\n"))
	case "markdown":
		_, err = fmt.Print(markdown(result))
	default:
		var document []byte
		if document, err = json.Marshal(result); err == nil {
			a.document.Store(&document)
		}
	}
	if err != nil {
		return err
	}
	findings := planOf(result).Findings
	for _, notice := range idleAllowances(a.Allow, findings) {
		Notef("%s: %s", a.root.Name(), notice)
	}
	if err := result.Err(); err != nil {
		return errors.Join(errPrinted, err)
	}
	warnings := slices.DeleteFunc(slices.Clone(findings), func(f daytwo.Finding) bool { return f.Severity != daytwo.Warning || f.Accepted })
	if len(warnings) > 0 && a.failOn == string(daytwo.Warning) {
		return errors.Join(errPrinted, &daytwo.BlockedError{Findings: warnings})
	}
	return nil
}

// failure is what the JSON says of a run that failed after its plan was made.
type failure struct {
	Message     string           `json:"error"`
	Differences []string         `json:"differences,omitempty"`
	Blockers    []daytwo.Finding `json:"blockers,omitempty"`
	*daytwo.ApplyError
}

// printDocument writes the result as JSON or YAML, when the run has ended.
func (a *App) printDocument(ended error) (err error) {
	stored := a.document.Load()
	if stored == nil {
		return nil
	}
	document := *stored
	if ended != nil && !errors.Is(ended, errPrinted) && !errors.Is(ended, errSteps) {
		f := failure{Message: ended.Error()}
		if run, ok := errors.AsType[*daytwo.ApplyError](ended); ok {
			f.ApplyError, f.Message = run, strings.Replace(f.Message, run.Error(), run.Err.Error(), 1)
		}
		f.Message = secret.Text(f.Message)
		if changed, ok := errors.AsType[*daytwo.PlanChangedError](ended); ok {
			f.Differences = changed.Differences
		}
		if blocked, ok := errors.AsType[*daytwo.BlockedError](ended); ok {
			f.Blockers = blocked.Findings
		}
		if document, err = joinObjects(json.RawMessage(document), map[string]failure{"failure": f}); err != nil {
			return err
		}
	}
	if a.format == "yaml" {
		document, err = yaml.JSONToYAML(terminal.JSON(document))
	} else {
		document, err = indented(document)
	}
	if err == nil {
		_, err = os.Stdout.Write(document)
	}
	return err
}

// joinObjects returns one JSON object with the keys of two, in their order.
func joinObjects[A, B any](first A, second B) ([]byte, error) {
	head, errHead := json.Marshal(first)
	tail, errTail := json.Marshal(second)
	if err := errors.Join(errHead, errTail); err != nil {
		return nil, err
	}
	return slices.Concat(head[:len(head)-1], []byte(","), tail[1:]), nil
}

func indented(document []byte) ([]byte, error) {
	var out bytes.Buffer
	err := json.Indent(&out, terminal.JSON(document), "", "  ")
	return append(out.Bytes(), '\n'), err
}

// Progress prints an event on standard error.
func Progress(e daytwo.Event) { Notef("%s %s", time.Now().Format(time.TimeOnly), e) }

// Notef prints a line on standard error, with no secret and no control character in it.
func Notef(format string, args ...any) {
	fmt.Fprintln(os.Stderr, terminal.Text(secret.Text(fmt.Sprintf(format, args...))))
}

// Log takes a logger's lines, which quote the errors of every library, to [Notef].
type Log struct{}

func (Log) Write(line []byte) (int, error) {
	Notef("%s", bytes.TrimSuffix(line, []byte("\n")))
	return len(line), nil
}

var severityWord = regexp.MustCompile(`(?m)^(blocker|warning|info) `)

// forTerminal wraps and colours a result, unless it goes to a file or a pipe.
func forTerminal(text string) string {
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil {
		return text
	}
	if text = terminal.Wrap(text, width); os.Getenv("NO_COLOR") != "" {
		return text
	}
	ansi := map[string]string{"blocker ": "1;31", "warning ": "33", "info ": "36"}
	return severityWord.ReplaceAllStringFunc(text, func(word string) string {
		return "\x1b[" + ansi[word] + "m" + word + "\x1b[0m"
	})
}
