package main

import (
	"cmp"
	"go/ast"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/conformance/binaries"
)

var (
	loggingFiles = []string{"component-base/logs/*.go", "component-base/logs/api/v1/options.go"}
	servingFiles = []string{
		"apiserver/pkg/server/options/serving.go", "apiserver/pkg/server/options/authentication.go",
		"apiserver/pkg/server/options/authorization.go", "component-base/metrics/options.go", "component-base/metrics/api/v1/*.go",
		"component-base/compatibility/*.go",
	}
	leaderFiles = []string{"component-base/config/options/*.go", "kubernetes/pkg/client/leaderelectionconfig/*.go"}

	// flagFiles holds where each component's flags are declared.
	flagFiles = map[string][]string{
		binaries.APIServer: slices.Concat(loggingFiles, []string{
			"kubernetes/cmd/kube-apiserver/app/options/*.go", "kubernetes/pkg/kubeapiserver/options/*.go",
			"kubernetes/pkg/controlplane/apiserver/options/*.go", "component-base/metrics/options.go", "component-base/metrics/api/v1/*.go",
			"component-base/compatibility/*.go", "apiserver/pkg/server/options/*.go",
		}),
		binaries.ControllerManager: slices.Concat(loggingFiles, servingFiles, leaderFiles, []string{
			"kubernetes/cmd/kube-controller-manager/app/options/*.go", "kubernetes/cmd/controller-manager/app/options/*.go",
			"controller-manager/options/*.go", "controller-manager/pkg/leadermigration/options/*.go",
			"cloud-provider/options/cloudprovider.go", "cloud-provider/options/kubecloudshared.go", "cloud-provider/options/servicecontroller.go",
		}),
		binaries.Scheduler: slices.Concat(loggingFiles, servingFiles, leaderFiles, []string{"kubernetes/cmd/kube-scheduler/app/options/*.go"}),
		binaries.Kubelet:   slices.Concat(loggingFiles, []string{"kubernetes/cmd/kubelet/app/options/*.go", "kubernetes/pkg/kubelet/config/flags.go"}),
		binaries.Proxy:     {"kubernetes/cmd/kube-proxy/app/*.go"},
	}

	declaresFlag = regexp.MustCompile(`^\w*VarP?F?$`)
	returnsFlag  = regexp.MustCompile(`^(String|StringSlice|Bool|Int|Int32|Duration)$`)
	// adoptsFlag matches the helpers that take over a flag that a library has declared.
	adoptsFlag = regexp.MustCompile(`^(pflagR|r|R)egister(Deprecated)?$`)
	wordStart  = regexp.MustCompile(`([a-z])([A-Z])`)
	flagName   = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)
)

func (r *reader) readFlags() {
	for component, patterns := range flagFiles {
		files := r.parse(patterns...)
		if calls(files, "logsapi", "AddFlags") {
			files = append(files, r.parse(loggingFiles...)...)
		}
		names := constantsOf(files)
		flags, advice := map[string]bool{}, map[string]string{}
		nodes(files, func(call *ast.CallExpr) {
			arg := func(i int) string { return strings.ReplaceAll(names.text(call.Args[i]), "_", "-") }
			switch function, count := lastName(call.Fun), len(call.Args); {
			case count >= 3 && declaresFlag.MatchString(function):
				flags[arg(1)] = true
			case count == 3 && returnsFlag.MatchString(function):
				flags[arg(0)] = true
			case count >= 2 && adoptsFlag.MatchString(function) && (count > 2 || arg(1) != ""):
				// A library's own constant, such as HousekeepingInterval, spells its flag.
				i := min(2, count-1)
				flags[cmp.Or(arg(i), strings.ToLower(wordStart.ReplaceAllString(lastName(call.Args[i]), "$1-$2")))] = true
			case count == 2 && function == "MarkDeprecated":
				advice[arg(0)] = names.text(call.Args[1])
			}
		})
		for name := range flags {
			if !flagName.MatchString(name) {
				continue
			}
			if text, deprecated := advice[name]; deprecated {
				r.declare(kindFlag, name, deprecatedFlag(name, text), component)
			} else {
				r.declare(kindFlag, name, state{}, component)
			}
		}
	}
	r.declareLibraryFlags()
}

// calls reports whether the files use a package's function.
func calls(files []*ast.File, pkg, function string) (found bool) {
	nodes(files, func(s *ast.SelectorExpr) { found = found || lastName(s.X) == pkg && s.Sel.Name == function })
	return found
}

// declareLibraryFlags adds the flags that components take from libraries without naming them.
func (r *reader) declareLibraryFlags() {
	if r.minor < 26 { // kubernetes/enhancements, keps/sig-instrumentation/2845-deprecate-klog-specific-flags-in-k8s-components
		for name := range strings.FieldsSeq("add-dir-header alsologtostderr log-backtrace-at log-dir log-file log-file-max-size " +
			"logtostderr skip-headers skip-log-headers stderrthreshold") {
			r.declare(kindFlag, name, state{})
		}
		if r.minor >= 20 {
			r.declare(kindFlag, "one-output", state{})
		}
	}
}

// readPlugins reads the list of admission plugins, and the set of those that are on by default.
func (r *reader) readPlugins() {
	files := r.parse("kubernetes/pkg/kubeapiserver/options/plugins.go")
	packages := map[string]string{}
	nodes(files, func(spec *ast.ImportSpec) {
		importPath := constants{}.text(spec.Path)
		name := path.Base(importPath)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		packages[name] = strings.TrimPrefix(importPath, "k8s.io/")
	})
	declare := func(list ast.Node, on bool) {
		for node := range ast.Preorder(list) {
			if selector, ok := node.(*ast.SelectorExpr); ok && strings.HasSuffix(selector.Sel.Name, "PluginName") {
				name := constantsOf(r.parse(packages[lastName(selector.X)] + "/*.go"))[selector.Sel.Name]
				r.declare(kindPlugin, name, state{on: on}, binaries.APIServer)
			}
		}
	}
	nodes(files, func(spec *ast.ValueSpec) {
		if spec.Names[0].Name == "AllOrderedPlugins" {
			declare(spec, false)
		}
	})
	nodes(files, func(function *ast.FuncDecl) {
		if function.Name.Name == "DefaultOffAdmissionPlugins" { // it names those that are on
			declare(function, true)
		}
	})
}
