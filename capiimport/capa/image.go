package capa

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/finding"
)

// lastAL2 is the last Kubernetes version with an Amazon Linux 2 image.
const lastAL2 = "1.32"

var (
	nvidiaType   = regexp.MustCompile(`^(p\d|g\d(dn|e|f|g|s)?\.|gr\d)`)
	neuronType   = regexp.MustCompile(`^(inf|trn)\d`)
	gravitonType = regexp.MustCompile(`^(a1\.|[a-z]+\d+g|p\d+e-gb)`)
)

// stock lists the images for the new instance type, the best first.
func (r *replacement) stock() []string {
	switch nvidia := nvidiaType.MatchString(r.MachineType); {
	case r.windows && r.arm:
		return nil
	case r.windows:
		return []string{"WINDOWS_CORE_2022_x86_64"}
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
