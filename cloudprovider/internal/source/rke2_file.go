package source

import (
	"cmp"
	"strconv"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/yamlfile"
)

// ParseFile reads config.yaml or a drop-in.
func ParseFile(file daytwo.File) (*yamlfile.File, Settings, error) {
	f, errFile := yamlfile.Parse(file)
	if f == nil {
		return nil, nil, errFile
	}
	// What is wrong with the first document says more than that there is a second.
	settings, err := ReadSettings(f)
	return f, settings, cmp.Or(err, errFile)
}

// ReadSettings refuses a file of which the distribution would lose a part.
func ReadSettings(f *yamlfile.File) (Settings, error) {
	settings := Settings{}
	for key, value := range f.Pairs {
		name := key.Value
		entries, odd := yamlfile.Entries(value)
		switch judged := IsJudgedKey(name); {
		case key.Tag == "!!merge":
			return nil, f.Errorf(key, "RKE2 and K3s do not expand <<; write the settings out")
		case name == "apiVersion":
			return nil, f.Errorf(key, "this is a Kubernetes object, not the configuration of RKE2 or K3s; kubeadm's and Cluster API's files can only be checked, with check -f")
		case judged && settings[name] != nil:
			return nil, f.Errorf(key, "%s is given twice, so the first is lost; make them one list", name)
		case judged && settings[name+"+"] != nil:
			return nil, f.Errorf(key, "%s comes after %s+, which is then lost; make them one list", name, name)
		case judged && odd != nil:
			return nil, f.Errorf(odd, "%s takes text or a list of texts; write an argument as name=value, with no colon", name)
		}
		if on, isBool := yamlfile.Bool(value); isBool && IsBooleanKey(name) {
			entries = []string{strconv.FormatBool(on)}
		}
		settings[name] = entries
	}
	return settings, nil
}
