// Package apply holds the parts from which every adapter builds its own loop:
//
//   - a [Binding] holds a fresh plan against the approved one;
//   - a [Ledger] reports and records each step, and becomes the error of a failed run;
//   - a [Limit] ends a run in which one step repeats and nothing changes;
//   - a [Waiter] polls, and tells the errors that pass from those that last.
package apply
