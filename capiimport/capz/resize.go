package capz

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo/internal/finding"
)

// vmSize is what a size's name says, by Azure's "VM sizes naming conventions".
type vmSize struct {
	family, features, accelerator string
	version                       int
}

var vmSizeName = regexp.MustCompile(`^standard_([a-z]+)[\d-]+([a-z]*)(?:_(.*?))??(?:_v(\d+))?(?:_promo)?$`)

func parseVMSize(name string) (size vmSize, known bool) {
	m := vmSizeName.FindStringSubmatch(strings.ToLower(name))
	if m == nil {
		return size, false
	}
	version, _ := strconv.Atoi(cmp.Or(m[4], "1")) // digits
	return vmSize{m[1], m[2], m[3], version}, true
}

func (s vmSize) hasGPU() bool { return strings.HasPrefix(s.family, "n") && s.family != "np" }
func (s vmSize) isArm() bool  { return strings.Contains(s.features, "p") && !s.hasGPU() }

// The ND v4 sizes have an A100, which not all their names say.
func (s vmSize) partitionsGPU() bool {
	return s.family == "nd" && s.version == 4 || slices.ContainsFunc([]string{"a100", "h100", "h200"}, func(gpu string) bool { return strings.Contains(s.accelerator, gpu) })
}

// Before v4 every size had one, but for the second B series.
func (s vmSize) hasTemporaryDisk() bool {
	return strings.Contains(s.features, "d") || s.version < 4 && (s.family != "b" || s.version < 2)
}

// resize gives a new pool's body another VM size, less the settings that may not fit it.
func (l *losses) resize(about string, body object, name string) {
	was, _ := parseVMSize(text(body, "vmSize"))
	size, known := parseVMSize(name)
	set(body, "vmSize", name)
	for _, setting := range []struct {
		path   string
		misfit bool
		why    string
	}{
		{"osDiskType", body["osDiskType"] == "Ephemeral", "AKS now chooses: an ephemeral OS disk if it fits " + name + ", or else a managed one"},
		{"kubeletDiskType", body["kubeletDiskType"] == "Temporary" && known && !size.hasTemporaryDisk(), name + " has no temporary disk, so the kubelet uses the OS disk"},
		{"gpuInstanceProfile", known && !size.partitionsGPU(), name + " has no GPU that can be partitioned"},
		{"gpuProfile", known && !size.hasGPU(), name + " has no GPU"},
	} {
		if setting.misfit && !isEmpty(body[setting.path]) {
			l.lines = append(l.lines, fmt.Sprintf("%s %s: %s", about, setting.path, setting.why))
			delete(body, setting.path)
		}
	}
	for _, doubt := range []struct {
		applies, blocks bool
		message, fix    string
	}{
		{known && was.hasGPU() && !size.hasGPU(), false, "has no GPU, so pods that ask for one will not move.", "Choose a size of the N series."},
		{known && was.isArm() != size.isArm(), false, "has another processor architecture than the old size.", "Check that every image is built for both."},
		{size.isArm() && body["osType"] == "Windows", true, "has an Arm processor, on which AKS does not run Windows.", "Choose another size."},
		{!isEmpty(body["capacityReservationGroupID"]), false, "needs a reservation of its own in the pool's capacity reservation group.", "Reserve it first."},
		{!isEmpty(body["hostGroupID"]) && was.family+was.features != size.family+size.features, false,
			"is of another series, and a dedicated host runs only one.", "Add hosts for it to the pool's host group."},
	} {
		if report := finding.Warning; doubt.applies {
			if doubt.blocks {
				report = finding.Risk
			}
			l.findings = append(l.findings, report(CodeSizeMismatch, about, name+" "+doubt.message, doubt.fix))
		}
	}
}
