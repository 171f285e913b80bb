package cloudprovider

import (
	"maps"
	"slices"
	"strconv"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/yamlfile"
	"github.com/daytwo/daytwo/internal/input"
)

// DecodeConfig reads a node's config.yaml and then its drop-ins, in the order
// given, as one layer each. Set the result's Version and Role. Only settings that
// this package judges are kept, so tokens never reach a plan.
func DecodeConfig(files ...daytwo.File) (Config, error) {
	var config Config
	for _, file := range files {
		_, settings, err := parseFile(file)
		if err != nil {
			return Config{}, err
		}
		raw, digests := Layer{Name: file.Name, Settings: settings}, map[string]string{}
		for key := range settings {
			if digest := raw.digest(key); digest != "" {
				digests[key] = digest
			}
		}
		layer := Layer{Name: file.Name, Settings: settings.redacted()}
		if len(digests) > 0 {
			layer.Digests = digests
		}
		config.Layers = append(config.Layers, layer)
	}
	return config, nil
}

// EditFile returns the file with those changes made whose Layer is its name. It
// touches only the entries that change: comments, order, quoting, line ends and
// the encoding stay, and JSON stays JSON.
func EditFile(file daytwo.File, changes []Change) ([]byte, error) {
	f, expected, err := parseFile(file)
	if err != nil {
		return nil, err
	}
	for _, c := range changes {
		if c.Layer != file.Name {
			continue
		}
		if (c.Operation == ReplaceEntry || c.Operation == RemoveEntry) && !slices.Contains(expected[c.Key], c.Old) {
			return nil, input.Errorf("%s: %s has no entry %s; plan again", file.Name, c.Key, c.Old)
		}
		c.edit(expected)
		// Reading the result back guards against every layout that the edit did not foresee.
		if c.editFile(f) != nil || !holds(f, expected) {
			return nil, input.Errorf("%s: %s is written in a way that cannot be edited safely; change it by hand", file.Name, c.Key)
		}
	}
	return f.Bytes()
}

func (c Change) editFile(f *yamlfile.File) error {
	switch c.Operation {
	case SetKey:
		return f.Set(c.Key, c.New)
	case UnsetKey:
		return f.Unset(c.Key)
	case ReplaceEntry:
		return f.Replace(c.Key, c.Old, c.New)
	case RemoveEntry:
		return f.Remove(c.Key, c.Old)
	default:
		return f.Append(c.Key, c.New)
	}
}

func holds(f *yamlfile.File, expected Settings) bool {
	settings, err := readSettings(f)
	return err == nil && maps.EqualFunc(settings, expected, slices.Equal)
}

func parseFile(file daytwo.File) (*yamlfile.File, Settings, error) {
	f, err := yamlfile.Parse(file)
	if err != nil {
		return nil, nil, err
	}
	settings, err := readSettings(f)
	return f, settings, err
}

func readSettings(f *yamlfile.File) (Settings, error) {
	settings := Settings{}
	for key, value := range f.Pairs {
		name := key.Value
		entries, odd := yamlfile.Entries(value)
		switch judged := isJudgedKey(name); {
		case key.Tag == "!!merge":
			return nil, f.Errorf(key, "RKE2 and K3s do not expand <<; write the settings out")
		case name == "apiVersion":
			return nil, f.Errorf(key, "this is a Kubernetes object, not the configuration of RKE2 or K3s")
		case judged && settings[name] != nil:
			return nil, f.Errorf(key, "%s is given twice, so the first is lost; make them one list", name)
		case judged && settings[name+"+"] != nil:
			return nil, f.Errorf(key, "%s comes after %s+, which is then lost; make them one list", name, name)
		case judged && odd != nil:
			return nil, f.Errorf(odd, "%s takes text or a list of texts; write an argument as name=value, with no colon", name)
		}
		if on, isBool := yamlfile.Bool(value); isBool && isBooleanKey(name) {
			entries = []string{strconv.FormatBool(on)}
		}
		settings[name] = entries
	}
	return settings, nil
}
