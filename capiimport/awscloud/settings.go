package awscloud

import (
	"fmt"
	"path"
	"reflect"
	"slices"
	"time"
)

// otherSettings names the fields of one of the SDK's structs that are set, but for those that
// are read. A setting that AWS adds is then reported without a change here.
func otherSettings[Settings any](settings Settings, read ...string) (names []string) {
	for field, v := range reflect.ValueOf(settings).Fields() {
		if field.IsExported() && !slices.Contains(read, field.Name) && isSet(field.Name, v) {
			names = append(names, field.Name)
		}
	}
	return names
}

// defaults holds, by a field's name, what AWS gives it unless it is asked for something else.
var defaults = map[string]string{
	"DefaultCooldown": "300", "HealthCheckType": "EC2", "HealthCheckGracePeriod": "300", "TerminationPolicies": "Default",
	"ServiceLinkedRoleARN": "AWSServiceRoleForAutoScaling", "DeletionProtection": "none", "CapacityDistributionStrategy": "balanced-best-effort",
	"TerminateHookAbandon": "terminate", "OnDemandAllocationStrategy": "prioritized", "SpotInstancePools": "2", "UpdateStrategy": "DEFAULT",
	"ImpairedZoneHealthCheckBehavior": "ReplaceUnhealthy",
}

// isSet passes over those, and the defaults that tools spell out.
func isSet(name string, v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Pointer:
		return !v.IsNil() && isSet(name, v.Elem())
	case reflect.Slice:
		return v.Len() > 1 || v.Len() == 1 && (v.Index(0).Kind() == reflect.Struct || isSet(name, v.Index(0)))
	case reflect.Struct:
		for field, inner := range v.Fields() {
			if field.IsExported() && isSet(field.Name, inner) {
				return true
			}
		}
		return v.Type() == reflect.TypeFor[time.Time]() && !v.IsZero()
	default:
		text := fmt.Sprint(v)
		return !v.IsZero() && !slices.Contains([]string{"default", "disabled", "open", "interface", "ip-name"}, text) && defaults[name] != path.Base(text)
	}
}

// turnedOff names a setting for which false is a choice, since the default can be true.
func turnedOff(name string, setting *bool) []string {
	if setting == nil || *setting {
		return nil
	}
	return []string{name + "=false"}
}
