package catalog

import (
	"embed"
	"strings"
	"sync"
	"text/template"

	"github.com/daytwo/daytwo/internal/yamlfile"
)

//go:embed templates
var templateFiles embed.FS

// Fields is what the templates can refer to.
type Fields struct {
	Cloud, ClusterName, VCenter, Datacenter string
	Name, Repo, Version, Image, Driver      string
	Content                                 string
	Hosts, Args                             []string
	Bootstrap, LeaderMigration, Expands     bool
}

var templates = sync.OnceValue(func() *template.Template {
	t := template.New("")
	return template.Must(t.Funcs(template.FuncMap{
		"quote": yamlfile.Quote, "indent": indent,
		"indented": func(name string) string { return indent(2, execute(t, name, Fields{})) },
	}).ParseFS(templateFiles, "templates/*"))
})

// Render fills in the template of that name.
func Render(name string, f Fields) string { return execute(templates(), name, f) }

func execute(t *template.Template, name string, f Fields) string {
	var out strings.Builder
	if err := t.ExecuteTemplate(&out, name, f); err != nil {
		panic(err) // no input chooses a template or a field, and tests run them all
	}
	return out.String()
}

func indent(spaces int, text string) string {
	margin := strings.Repeat(" ", spaces)
	return margin + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+margin)
}
