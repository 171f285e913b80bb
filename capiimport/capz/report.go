package capz

import "github.com/daytwo/daytwo/internal/terminal"

// String lays out for people which API can adopt the cluster, its tags, and the plan.
func (p ImportPlan) String() string {
	apis := [][]string{{"API", "CAN ADOPT"}}
	for _, support := range p.APIs {
		verdict := "yes"
		if len(support.Obstacles) > 0 {
			verdict = "no:"
		}
		for _, obstacle := range support.Obstacles {
			verdict += " " + obstacle.Message
		}
		apis = append(apis, []string{string(support.API), verdict})
	}
	tags := [][]string{{"TAG", "VALUE", "STATE", "NEED"}}
	for _, tag := range p.Checklist {
		state := "missing"
		if tag.Satisfied() {
			state = "set"
		}
		tags = append(tags, []string{tag.Key, tag.Value, state, string(tag.Need)})
	}
	return terminal.Table(apis) + "\n" + terminal.Table(tags) + "\n" + p.Import.String()
}
