package terminal

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

var (
	// Only a plan's prose is wrapped. The rest of a result may be YAML or a command, which a break would spoil.
	proseStart = regexp.MustCompile(`^((blocker|warning|info) |Checked: |Not checked: |Scope: )`)
	stepsStart = regexp.MustCompile(`^(STEP +ACTION +DISRUPTION +)WHAT$`)
	// A command to type ends its line, and stays whole so that it can be copied.
	command = regexp.MustCompile(`: ((\(umask 077;|--allow|--confirm|sudo|cat|kubeadm init|etcdctl|kubectl|helm|aws|az|eksctl|terraform|systemctl|journalctl|doctor|initnode|nodeprops|cloudprovider|capiimport|rancherapi) .*)`)
)

// Wrap breaks the findings, steps and checks in a text between words, to fit a width.
func Wrap(text string, width int) string {
	const findingMargin, narrowestColumn = 9, 20
	lines := strings.Split(text, "\n")
	margin, inSteps := 0, false
	for i, line := range lines {
		switch header := stepsStart.FindStringSubmatch(line); {
		case header != nil:
			margin, inSteps = len(header[1]), true
		case proseStart.MatchString(line):
			margin, inSteps = findingMargin, false
		case line == "" || !inSteps && line[0] != ' ':
			margin, inSteps = 0, false
		}
		if margin > 0 && width >= margin+narrowestColumn {
			lines[i] = wrapLine(line, margin, width)
		}
	}
	return strings.Join(lines, "\n")
}

func wrapLine(line string, margin, width int) string {
	var whole []string
	if at := command.FindStringSubmatchIndex(line); at != nil {
		line, whole = line[:at[2]-1], []string{line[at[2]:]}
	}
	var out strings.Builder
	column := -1
	for i, word := range append(strings.Split(line, " "), whole...) {
		length := utf8.RuneCountInString(word)
		if column > margin && length > 0 && column+1+length > width {
			out.WriteString("\n" + strings.Repeat(" ", margin))
			column = margin - 1
		} else if i > 0 {
			out.WriteString(" ")
		}
		out.WriteString(word)
		column += 1 + length
	}
	return out.String()
}
