package cloudprovider

import (
	"maps"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/internal/yamlfile"
)

// DecodeConfig reads a node's config.yaml and then its drop-ins, in the order
// given, as one layer each. Set the result's Version and Role. Only settings that
// this package judges are kept, so tokens never reach a plan.
func DecodeConfig(files ...daytwo.File) (Config, error) {
	var config Config
	for _, file := range files {
		_, settings, err := source.ParseFile(file)
		if err != nil {
			return Config{}, err
		}
		raw, digests := Layer{Name: file.Name, Settings: Settings(settings)}, map[string]string{}
		for key := range settings {
			if digest := raw.digest(key); digest != "" {
				digests[key] = digest
			}
		}
		layer := Layer{Name: file.Name, Settings: Settings(settings.Shown())}
		if len(digests) > 0 {
			layer.Digests = digests
			// The file's token and names make it unique. A plan keeps its salt, so they may change later.
			config.Salt = secret.Digest(config.Salt+"/"+file.Name, string(file.Data))
		}
		config.Layers = append(config.Layers, layer)
	}
	return config, nil
}

// EditFile returns the file with those changes made whose Layer is its name. It
// touches only the entries that change: comments, order, quoting, line ends and
// the encoding stay, and JSON stays JSON.
func EditFile(file daytwo.File, changes []Change) ([]byte, error) {
	f, expected, err := source.ParseFile(file)
	if err != nil {
		return nil, err
	}
	for _, c := range changes {
		if c.Layer != file.Name {
			continue
		}
		if c.Operation == ReplaceEntry || c.Operation == RemoveEntry {
			at := c.indexIn(expected[c.Key])
			if at < 0 {
				return nil, input.Errorf("%s: %s has no entry %s; plan again", file.Name, c.Key, c.Old)
			}
			c.Old = expected[c.Key][at]
		}
		c.edit(Settings(expected))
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

func holds(f *yamlfile.File, expected source.Settings) bool {
	settings, err := source.ReadSettings(f)
	return err == nil && maps.EqualFunc(settings, expected, slices.Equal)
}
