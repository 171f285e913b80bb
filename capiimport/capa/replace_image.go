package capa

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// lastAL2 is the last Kubernetes version with an Amazon Linux 2 image.
const lastAL2 = "1.32"

var (
	nvidiaType   = regexp.MustCompile(`^(p\d|g\d(dn|e|f|g|s)?\.|gr\d)`)
	neuronType   = regexp.MustCompile(`^(inf|trn)\d`)
	gravitonType = regexp.MustCompile(`^(a1\.|[a-z]+\d+g|p\d+e-gb)`)
)

// windowsServers holds the release of each build, which a kubelet puts in a label.
var windowsServers = map[string]string{"10.0.17763": "2019", "10.0.20348": "2022", "10.0.26100": "2025"}

// fromWindows finds the release of Windows Server: by the AMI type, or the build that all the Nodes have.
func (r *replacement) fromWindows(one Instance, nodes []corev1.Node) {
	r.windows = one.Windows || strings.HasPrefix(r.AMIType, "WINDOWS") ||
		slices.ContainsFunc(nodes, func(n corev1.Node) bool { return n.Labels[corev1.LabelOSStable] == "windows" })
	builds := slices.Compact(names(nodes, func(n corev1.Node) string { return n.Labels[corev1.LabelWindowsBuild] }))
	if parts := strings.Split(r.AMIType, "_"); parts[0] == "WINDOWS" && len(parts) > 2 {
		r.server = parts[2]
	} else if len(builds) == 1 {
		r.server = windowsServers[builds[0]]
	}
}

// checkWindows reports an image on which the old containers may not start, since each is built for one release.
func (r *replacement) checkWindows(image string) {
	switch {
	case !r.windows || image == r.AMIType:
	case r.server == "":
		r.lost.when(true, daytwo.Blocker, "its release of Windows Server, which is unknown since its Nodes do not share a known value of the label %s; "+
			"the new nodes get %s, and a container starts only on the release that it was built for", corev1.LabelWindowsBuild, image)
	case !strings.Contains(image, r.server):
		r.lost.when(true, daytwo.Blocker, "Windows Server %s, for which CAPA %s has no AMI type; the new nodes get %s, "+
			"on which containers built for %[1]s do not start", r.server, r.im.capa, image)
	default:
		r.lost.when(true, daytwo.Warning, "the Desktop Experience, if its image has that; the new nodes get %s, not WINDOWS_FULL", image)
	}
}

// stock lists the images for the new instance type, the best first.
func (r *replacement) stock() []string {
	switch nvidia := nvidiaType.MatchString(r.MachineType); {
	case r.windows && r.arm:
		return nil
	case r.windows:
		return []string{"WINDOWS_CORE_" + cmp.Or(r.server, "2022") + "_x86_64", "WINDOWS_CORE_2022_x86_64"}
	case r.arm && nvidia:
		return []string{"AL2023_ARM_64_NVIDIA"}
	case r.arm:
		return []string{"AL2023_ARM_64_STANDARD", "AL2_ARM_64"}
	case nvidia:
		return []string{"AL2023_x86_64_NVIDIA", "AL2_x86_64_GPU"}
	case neuronType.MatchString(r.MachineType):
		return []string{"AL2023_x86_64_NEURON", "AL2_x86_64_GPU"}
	}
	return []string{"AL2023_x86_64_STANDARD", "AL2_x86_64"}
}

// suits reports whether an image has the architecture and the drivers of the new instance type.
func (r *replacement) suits(image string) bool {
	if strings.HasPrefix(image, "AL2") {
		return slices.Contains(r.stock(), image)
	}
	return r.arm == strings.Contains(image, "ARM") &&
		(r.windows || !neuronType.MatchString(r.MachineType) && nvidiaType.MatchString(r.MachineType) == strings.Contains(image, "NVIDIA"))
}

func (r *replacement) retired(image string) bool {
	return strings.HasPrefix(image, "AL2_") && compareMinor(r.Version, lastAL2) > 0
}

// amiType keeps the old type if it still can, or else picks a stock image.
func (r *replacement) amiType() (string, bool) {
	return find(append([]string{r.AMIType}, r.stock()...), func(name string) bool {
		return name != "CUSTOM" && !r.retired(name) && r.im.capa.takesAMIType(name)
	})
}

// lookup returns the eksLookupType by which CAPA finds an image, if it can find and bootstrap
// it. Its GPU lookups give x86_64 whatever the instance type (ec2/ami.go).
func (r release) lookup(image string) string {
	if strings.HasPrefix(image, "AL2023") && !r.has(hasNodeadm) {
		return ""
	}
	return map[string]string{
		"AL2_x86_64": "AmazonLinux", "AL2_ARM_64": "AmazonLinux", "AL2_x86_64_GPU": "AmazonLinuxGPU",
		"AL2023_x86_64_STANDARD": "AmazonLinux2023", "AL2023_ARM_64_STANDARD": "AmazonLinux2023", "AL2023_x86_64_NVIDIA": "AmazonLinux2023GPU",
	}[image]
}

func (r *replacement) noImage(fix string) {
	r.report(finding.Blocker, CodeControllerFault, fmt.Sprintf("CAPA %s has no image for such a pool of %s on Kubernetes %s. It needs %s.",
		r.im.capa, r.MachineType, r.Version, cmp.Or(cmp.Or(r.stock()...), "another architecture")), fix)
}
