package inspector

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/diskfile"
	"github.com/daytwo/daytwo/internal/input"
)

// actionBackUp is only reported. It is a part of every edit, and no step of its own.
const actionBackUp daytwo.Action = "back-up"

// fileSystem tells the ledger which failed writes have left the file as it was: all but
// a failed rename, which is no PathError.
var fileSystem = apply.Service{Reply: func(err error) (apply.Reply, bool) {
	if errors.Is(err, diskfile.ErrConflict) {
		return apply.Reply{Status: http.StatusConflict}, true
	}
	_, refused := errors.AsType[*fs.PathError](err)
	return apply.Reply{Status: http.StatusForbidden}, refused
}}

// Apply makes a plan's changes, or those that are left, and no others. Each file is
// replaced atomically, through any link, and keeps its mode and owner. So does its old
// content, which stays beside it as NAME.daytwo-1.bak. Nothing is restarted, and the
// plan's manifests are not installed. An error is a [*daytwo.ApplyError].
func (d Directory) Apply(ctx context.Context, plan cloudprovider.SetupPlan) error {
	ledger := apply.NewLedger(fileSystem, d.Progress, plan.Steps)
	err := d.apply(ctx, plan, ledger)
	return ledger.Close(err, aftermath(plan, ledger.Begun(cloudprovider.ActionConfigure)))
}

func (d Directory) apply(ctx context.Context, plan cloudprovider.SetupPlan, ledger *apply.Ledger) error {
	if err := plan.Err(); err != nil {
		return err
	}
	if d.Path == "-" {
		return input.Errorf("standard input cannot be edited; give the file's path")
	}
	var limit apply.Limit
	for {
		files, err := d.read()
		if err != nil {
			return err
		}
		config, err := cloudprovider.DecodeConfig(files...)
		if err != nil {
			return err
		}
		changes, err := remaining(plan, config)
		ledger.Remaining(stepsOf(plan, changes))
		if err != nil {
			return err
		}
		// No file is written unless all can be, and will then be right.
		edited, err := edit(files, changes)
		if err != nil {
			return err
		}
		if err := needNothing(plan, edited); err != nil || len(changes) == 0 {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		step, name := stepOf(plan, changes[0]), changes[0].Layer
		if err := limit.Write(step, ""); err != nil {
			return err
		}
		err = ledger.Do(step, func() error {
			backup, err := d.disk().Replace(named(files, name), named(edited, name).Data)
			if err == nil && backup != "" && d.Progress != nil {
				d.Progress(daytwo.Event{Phase: daytwo.Done, Action: actionBackUp, Object: step.Object, Message: "the old content is in " + backup})
			}
			return err
		})
		if errors.Is(err, diskfile.ErrConflict) {
			err = limit.Conflict(step, "")
		}
		if err != nil {
			return err
		}
	}
}

// edit returns the files as they will be, in the order that they are read.
func edit(files []daytwo.File, changes []cloudprovider.Change) (edited []daytwo.File, err error) {
	edited = slices.Clone(files)
	for _, change := range changes {
		if !slices.ContainsFunc(edited, func(f daytwo.File) bool { return f.Name == change.Layer }) {
			edited = append(edited, daytwo.File{Name: change.Layer})
		}
	}
	slices.SortFunc(edited[1:], func(a, b daytwo.File) int { return strings.Compare(a.Name, b.Name) })
	for i := range edited {
		if edited[i].Data, err = cloudprovider.EditFile(edited[i], changes); err != nil {
			return nil, err
		}
	}
	return edited, nil
}

// named returns an empty file for one that does not exist yet.
func named(files []daytwo.File, name string) daytwo.File {
	if i := slices.IndexFunc(files, func(f daytwo.File) bool { return f.Name == name }); i >= 0 {
		return files[i]
	}
	return daytwo.File{Name: name}
}

// aftermath takes the objects of the steps that were begun.
func aftermath(plan cloudprovider.SetupPlan, begun []string) (after apply.Aftermath) {
	var edited []string
	var undo []cloudprovider.Change
	for _, change := range plan.Changes {
		if slices.Contains(begun, objectOf(change)) {
			change.Old, change.New = change.New, change.Old
			edited, undo = append(edited, change.Layer), append(undo, change)
		}
	}
	if len(undo) == 0 {
		return after
	}
	after.Undo = "restore each file from the NAME.daytwo-N.bak beside it, or make these edits by hand:\n" +
		strings.TrimSuffix(cloudprovider.Diff(undo), "\n")
	if len(begun) < len(plan.Steps) {
		after.LeftBehind = []string{"a configuration that is edited only in " + strings.Join(slices.Compact(edited), ", ") +
			": do not restart the node's service before you resume or undo"}
	}
	return after
}
