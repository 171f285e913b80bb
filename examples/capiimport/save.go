package main

import "github.com/daytwo/daytwo/internal/cli"

// save writes the file that a flag names, if it was given. No text means that a
// blocked plan has withheld it.
func save(app *cli.App, path, text string) error {
	switch {
	case path == "":
		return nil
	case text == "":
		cli.Notef("%s was not written, because the plan is blocked.", path)
		return nil
	}
	err := app.WriteFile(path, []byte(text))
	if err == nil {
		cli.Notef("Wrote %s.", path)
	}
	return err
}
