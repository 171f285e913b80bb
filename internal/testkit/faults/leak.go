package faults

import (
	"regexp"
	"runtime/pprof"
	"strings"
)

var libraryFrame = regexp.MustCompile(`\tgithub.com/daytwo/daytwo[./]`)

// leaked returns the stack of a labelled goroutine that is in our code, which
// leaves out idle HTTP connections.
func leaked(label string) string {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1)
	for stack := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(stack, `"sweep":"`+label+`"`) && libraryFrame.MatchString(stack) {
			return stack
		}
	}
	return ""
}
