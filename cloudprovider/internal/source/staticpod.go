package source

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/input"
)

var podKind = schema.GroupKind{Kind: "Pod"}

// componentOf returns the component that a container runs, by its name or its image's.
func componentOf(c corev1.Container) (release.Component, bool) {
	image, _ := splitImage(c.Image)
	for _, component := range release.Components {
		if name := string(component); c.Name == name || strings.TrimSuffix(strings.TrimSuffix(image, "-amd64"), "-arm64") == name {
			return component, true
		}
	}
	return "", false
}

func splitImage(image string) (name, tag string) {
	image, _, _ = strings.Cut(image, "@")
	name, tag, _ = strings.Cut(path.Base(image), ":")
	return name, strings.ReplaceAll(tag, "_", "+") // kubeadm's spelling of a build
}

var shellOperator = regexp.MustCompile(`^(\d?[<>|;&])`)

// commandLine returns the flags that a container passes to its component, also through
// a shell or a wrapper such as go-runner. It is false if they cannot be told.
func commandLine(c corev1.Container, component release.Component) (args []model.Arg, found bool) {
	words := slices.Concat(c.Command, c.Args)
	if at := slices.Index(words, "-c"); at > 0 && at+1 < len(words) {
		words = strings.Fields(strings.NewReplacer("\\\n", " ", `"`, "", `'`, "").Replace(words[at+1]))
	}
	at := slices.IndexFunc(words, func(word string) bool {
		return !strings.HasPrefix(word, "-") && slices.Contains([]string{"", "kube-"}, strings.TrimSuffix(string(component), path.Base(word)))
	})
	if at < 0 && (len(c.Command) > 0 || len(words) == 0) {
		return nil, false
	}
	words = words[at+1:]
	if end := slices.IndexFunc(words, shellOperator.MatchString); end >= 0 {
		words = words[:end]
	}
	for i, word := range words {
		if word == "--" || !strings.HasPrefix(word, "-") {
			continue
		}
		name, value, joined := strings.Cut(strings.TrimPrefix(word, "--"), "=")
		if !joined {
			if value = "true"; i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
				value = words[i+1]
			}
		}
		if strings.HasPrefix(word, "-v") { // the one flag with a short form
			name = "v"
		}
		args = append(args, model.Arg{Name: name, Value: value})
	}
	return args, true
}

// podCommands returns the components that a pod runs. Each has its image's version, if the tag is one.
func podCommands(pod *corev1.Pod, place string) (commands []command) {
	for _, container := range pod.Spec.Containers {
		component, isComponent := componentOf(container)
		if !isComponent {
			continue
		}
		c := command{Process: model.Process{Component: component, Home: place}, byKubeadm: pod.Labels["tier"] == "control-plane"}
		_, tag := splitImage(container.Image)
		c.Release, _ = release.Parse(tag, release.Plain) // any other tag leaves the version unknown
		args, found := commandLine(container, component)
		for _, a := range args {
			a.Place = place
			c.Args = append(c.Args, a)
		}
		if !found {
			c.Unread = "its pod starts it through a script; read the flags on the node with: ps -o args -C " + string(component)
		}
		commands = append(commands, c)
	}
	return commands
}

func hasNode(objects []input.Object) bool {
	return slices.ContainsFunc(objects, func(o input.Object) bool { return o.Is(schema.GroupKind{Kind: "Node"}) })
}

// podsWithoutNode returns the Pods that are not part of a dump of their cluster.
func podsWithoutNode(objects []input.Object) []input.Object {
	if !hasNode(objects) {
		return ofKind(objects, podKind)
	}
	return slices.DeleteFunc(ofKind(objects, podKind), func(o input.Object) bool {
		var pod struct {
			Status struct {
				Phase string `json:"phase"`
			} `json:"status"`
			Spec struct {
				NodeName string `json:"nodeName"`
			} `json:"spec"`
		}
		return o.Decode(&pod) != nil || pod.Status.Phase+pod.Spec.NodeName != ""
	})
}

func (c *Cluster) addStaticPods(objects []input.Object) error {
	for _, o := range ofKind(objects, podKind) {
		var pod corev1.Pod
		if err := o.Decode(&pod); err != nil {
			return err
		}
		for _, started := range podCommands(&pod, "the command of "+describe(o)) {
			if started.Release.Distro.RKE2OrK3s() {
				return input.Errorf("%s: RKE2 writes this manifest anew for each version; check its configuration or its cluster instead", o.Place)
			}
			c.add(cmp.Or(pod.Spec.NodeName, "the static pods' node"), started.Release, !started.Component.OnAgents(), started)
		}
	}
	return nil
}

// TrimPod keeps the mirror pods of kube-system, with their images and the flags of Kubernetes' own components.
func TrimPod(pod corev1.Pod) (out corev1.Pod, keep bool) {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	out.ObjectMeta, out.Spec.NodeName = identity(pod.ObjectMeta, corev1.MirrorPodAnnotationKey), pod.Spec.NodeName
	out.Labels, out.Status.Phase = pod.Labels, pod.Status.Phase
	for _, c := range pod.Spec.Containers {
		kept := corev1.Container{Name: c.Name, Image: c.Image}
		if component, isComponent := componentOf(c); isComponent {
			if args, found := commandLine(c, component); found {
				kept.Command = []string{string(component)}
				for _, a := range args {
					kept.Command = append(kept.Command, "--"+Shown(a.Name+"="+a.Value))
				}
				mirror = mirror || len(pod.OwnerReferences) == 0 || pod.OwnerReferences[0].Kind == "Node"
			}
		}
		out.Spec.Containers = append(out.Spec.Containers, kept)
	}
	return out, mirror && pod.Namespace == metav1.NamespaceSystem
}
