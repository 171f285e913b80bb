package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/testkit/script"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"painter": painter}) }

func TestWhatTheProgramsShare(t *testing.T) { script.Run(t, "testdata") }

type paintPlan struct {
	daytwo.Plan
	Colour string `json:"colour"`
}

// painter is a program whose world is the file "wall".
func painter() {
	app := New("painter", "Paint the wall")
	for _, name := range []string{"paint", "varnish"} {
		var colour, receipt string
		var swatches []string
		cmd := app.Command(name, "", func(context.Context) error {
			files, err := app.Files()
			if err != nil {
				return err
			}
			for _, file := range files {
				Notef("read %s", file.Name)
			}
			if receipt != "" {
				if err := errors.Join(Input(app.running, "wall", "wall.d"), app.WriteFile(receipt, []byte("paid\n"))); err != nil {
					return err
				}
			}
			var steps []daytwo.Step
			if now, _ := os.ReadFile("wall"); string(now) != colour {
				steps = []daytwo.Step{{Action: "paint", Object: "Wall/north", Disruption: daytwo.NoDisruption}}
			}
			findings := map[string][]daytwo.Finding{
				"pink":  {finding.Warning("Paused", "Wall/north", "It is loud.", "")},
				"loud":  {finding.Warning("Paused", "Wall/a\nblocker", "\x1b[2J\r\u009b\x7f\u202e\xff\nhttp://me:hunter2@a", "")},
				"black": {finding.Risk("InputUnknown", "Wall/north", "It is dark.", "")},
			}[colour]
			return Finish(app, paintPlan{finding.Plan(findings, steps, app.Allow), colour}, func(approved paintPlan) error {
				ledger := apply.NewLedger(apply.Service{}, nil, approved.Steps)
				err := apply.Same("--colour", approved.Colour, colour)
				if err == nil && len(steps) > 0 {
					err = ledger.Do(steps[0], func() error {
						if colour == "wet" {
							return errors.New("the ladder fell")
						}
						fmt.Fprintln(os.Stderr, "painted")
						return os.WriteFile("wall", []byte(colour), 0o600)
					})
				}
				return ledger.Close(err, apply.Aftermath{Undo: "scrape it"})
			})
		})
		cmd.Flags().StringVar(&colour, "colour", "red", "")
		cmd.Flags().StringArrayVar(&swatches, "swatch", nil, "a `FILE` that is read late")
		OutputFlag(cmd, &receipt, "receipt", "a `FILE` to write")
		app.FileFlag(cmd, "samples")
		app.ApplyFlags(cmd)
	}
	app.Main()
}
