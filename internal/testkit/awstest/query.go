package awstest

import (
	_ "embed"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
)

var (
	//go:embed replies.tmpl
	repliesText string
	replies     = template.Must(template.New("").Funcs(template.FuncMap{
		"join": strings.Join, "restOf": func(percent int32) int32 { return 100 - percent },
	}).Parse(repliesText))
)

// reply is what a template of replies.tmpl gets.
type reply struct {
	Items any
	Next  string
	VPC   string
}

func paged[T any](s *Server, form url.Values, items []T, keep func(T) bool) *reply {
	items = slices.DeleteFunc(slices.Clone(items), func(item T) bool { return keep != nil && !keep(item) })
	items, next := page(items, form.Get("NextToken"), s.PageSize)
	return &reply{items, next, s.state.Network.VPC.ID}
}

// members returns the values of a list, whose keys count from 1.
func members(form url.Values, key string) (values []string) {
	for i := 1; form.Has(fmt.Sprintf(key, i)); i++ {
		values = append(values, form.Get(fmt.Sprintf(key, i)))
	}
	return values
}

// serveQuery is the fake's EC2, Auto Scaling and IAM.
func (s *Server) serveQuery(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm()
	form, action := r.PostForm, r.PostForm.Get("Action")
	var code string
	found := s.read(action, form)
	switch {
	case found != nil:
	case strings.HasPrefix(action, "Get"):
		code = "NoSuchEntity"
	default:
		code = s.write(action, form)
	}
	service := queryServices[form.Get("Version")]
	if code != "" {
		refuse(w, service+":", http.StatusBadRequest, code)
		return
	}
	open, end := "<"+action+"Response><"+action+"Result>", "</"+action+"Result></"+action+"Response>"
	if service == "ec2" {
		open, end = "<"+action+"Response>", "</"+action+"Response>"
	}
	fmt.Fprint(w, open)
	if found != nil {
		if err := replies.ExecuteTemplate(w, action, found); err != nil {
			panic(err)
		}
	}
	fmt.Fprint(w, end)
}

func (s *Server) read(action string, form url.Values) *reply {
	state, n := s.state, s.state.Network
	var launch capa.Launch
	if group := lookup(state.AutoScalingGroups, func(g capa.AutoScalingGroup) bool { return g.Name == form.Get("AutoScalingGroupName") }); group != nil {
		launch = group.Launch
	}
	switch action {
	case "DescribeVpcs":
		return &reply{Items: n.VPC}
	case "DescribeSubnets":
		return paged(s, form, n.Subnets, nil)
	case "DescribeRouteTables":
		return paged(s, form, n.RouteTables, nil)
	case "DescribeNatGateways":
		return paged(s, form, n.NATGateways, nil)
	case "DescribeSecurityGroups":
		return paged(s, form, n.SecurityGroups, nil)
	case "DescribeInstances":
		if form.Get("Filter.1.Value.1") == "bastion" {
			return paged(s, form, n.Bastions, nil)
		}
		return paged(s, form, state.Instances, nil)
	case "DescribeAutoScalingGroups":
		return paged(s, form, state.AutoScalingGroups, func(g capa.AutoScalingGroup) bool {
			_, tagged := g.Tags[form.Get("Filters.member.1.Values.member.1")]
			return tagged || slices.Contains(members(form, "AutoScalingGroupNames.member.%d"), g.Name)
		})
	case "DescribeLaunchTemplateVersions", "DescribeLaunchConfigurations":
		return paged(s, form, state.LaunchTemplates, func(t capa.LaunchTemplate) bool {
			return t.Name == form.Get("LaunchTemplateName")+form.Get("LaunchConfigurationNames.member.1") && t.Version == form.Get("LaunchTemplateVersion.1")
		})
	case "DescribeLifecycleHooks":
		return &reply{Items: launch}
	case "DescribePolicies":
		return paged(s, form, launch.Policies, nil)
	case "DescribeScheduledActions":
		return paged(s, form, launch.Schedules, nil)
	case "GetRole":
		return one(lookup(state.Roles, func(r capa.Role) bool { return r.Name == form.Get("RoleName") && r.ARN != "" }))
	case "GetInstanceProfile":
		return one(lookup(state.Instances, func(i capa.Instance) bool { return i.Profile == form.Get("InstanceProfileName") && i.RoleARN != "" }))
	case "GetOpenIDConnectProvider":
		return one(state.OIDCProvider)
	}
	return nil
}

func one[T any](item *T) *reply {
	if item == nil {
		return nil
	}
	return &reply{Items: *item}
}

func (s *Server) setTag(resource, key, value string) {
	s.state = s.state.WithTags([]capiimport.Tag{{Resource: resource, Key: key, Value: value}})
}

// write returns an error code, or "".
func (s *Server) write(action string, form url.Values) string {
	if action == "CreateTags" {
		for i, key := range members(form, "Tag.%d.Key") {
			s.setTag(form.Get("ResourceId.1"), key, form.Get(fmt.Sprintf("Tag.%d.Value", i+1)))
		}
		return ""
	}
	name, instance := form.Get("AutoScalingGroupName")+form.Get("Tags.member.1.ResourceId"), form.Get("InstanceId")
	group := lookup(s.state.AutoScalingGroups, func(g capa.AutoScalingGroup) bool {
		return g.Name == name || slices.Contains(memberIDs(g), instance) || slices.Contains(g.Retained, instance)
	})
	if group == nil {
		return "ValidationError"
	}
	processes := members(form, "ScalingProcesses.member.%d")
	switch action {
	case "CreateOrUpdateTags":
		for i, key := range members(form, "Tags.member.%d.Key") {
			s.setTag(name, key, form.Get(fmt.Sprintf("Tags.member.%d.Value", i+1)))
		}
	case "DeleteTags":
		for _, key := range members(form, "Tags.member.%d.Key") {
			delete(group.Tags, key)
		}
	case "SuspendProcesses":
		group.SuspendedProcesses = slices.Compact(slices.Sorted(slices.Values(append(group.SuspendedProcesses, processes...))))
	case "ResumeProcesses":
		group.SuspendedProcesses = slices.DeleteFunc(group.SuspendedProcesses, func(p string) bool { return slices.Contains(processes, p) })
	case "UpdateAutoScalingGroup":
		return s.resize(group, form)
	case "TerminateInstanceInAutoScalingGroup":
		if form.Get("ShouldDecrementDesiredCapacity") == "true" {
			if group.Size.Desired <= group.Size.Min {
				return "ValidationError"
			}
			group.Size.Desired--
		}
		if s.AbandonHooks && !slices.Contains(group.Retained, instance) {
			group.Members = slices.DeleteFunc(group.Members, func(m capa.Member) bool { return m.ID == instance })
			group.Retained = append(group.Retained, instance)
			return ""
		}
		s.terminate(group, instance)
	case "DeleteAutoScalingGroup":
		s.terminate(group, memberIDs(*group)...)
		s.state.AutoScalingGroups = slices.DeleteFunc(s.state.AutoScalingGroups, func(g capa.AutoScalingGroup) bool { return g.Name == name })
	default:
		return "InvalidAction"
	}
	return ""
}

// resize follows Auto Scaling: the bounds pull the desired size along, and
// surplus instances are terminated, drained or not. It launches none.
func (s *Server) resize(group *capa.AutoScalingGroup, form url.Values) string {
	size := group.Size
	for key, field := range map[string]*int32{"MinSize": &size.Min, "MaxSize": &size.Max, "DesiredCapacity": &size.Desired} {
		if n, err := strconv.ParseInt(form.Get(key), 10, 32); err == nil {
			*field = int32(n)
		}
	}
	bounded := min(max(size.Desired, size.Min), size.Max)
	if size.Min > size.Max || form.Has("DesiredCapacity") && bounded != size.Desired {
		return "ValidationError"
	}
	size.Desired = bounded
	group.Size = size
	counted := memberIDs(capa.AutoScalingGroup{Members: slices.DeleteFunc(slices.Clone(group.Members), func(m capa.Member) bool { return m.Standby })})
	s.terminate(group, counted[min(int(size.Desired), len(counted)):]...)
	return ""
}

// FailHealthCheck has an instance terminated unless ReplaceUnhealthy is suspended, whatever Launch is.
func (s *Server) FailHealthCheck(instance string) {
	s.Edit(func(state *capa.Snapshot) {
		group := lookup(state.AutoScalingGroups, func(g capa.AutoScalingGroup) bool { return slices.Contains(memberIDs(g), instance) })
		if !slices.Contains(group.SuspendedProcesses, "ReplaceUnhealthy") {
			s.terminate(group, instance)
		}
	})
}

func memberIDs(g capa.AutoScalingGroup) []string {
	return mapped(g.Members, func(m capa.Member) string { return m.ID })
}

func (s *Server) terminate(group *capa.AutoScalingGroup, ids ...string) {
	group.Members = slices.DeleteFunc(group.Members, func(m capa.Member) bool { return slices.Contains(ids, m.ID) })
	group.Retained = slices.DeleteFunc(group.Retained, func(id string) bool { return slices.Contains(ids, id) })
	s.state.Instances = slices.DeleteFunc(s.state.Instances, func(i capa.Instance) bool { return slices.Contains(ids, i.ID) })
}
