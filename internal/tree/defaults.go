package tree

import (
	"reflect"
	"strings"
)

// Defaults returns every field of a driver's struct with its default: a string,
// a bool or a []any.
func Defaults(driver reflect.Type) Map {
	defaults := Map{}
	for field := range driver.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch value := field.Tag.Get("default"); {
		case field.Type.Kind() == reflect.String:
			defaults[name] = value
		case field.Type.Kind() == reflect.Pointer:
			defaults[name] = false
		case value == "":
			defaults[name] = []any{}
		default:
			defaults[name] = []any{value}
		}
	}
	return defaults
}

// Fields returns those fields of a driver's struct that are set.
func Fields(driver any) Map {
	fields := Map{}
	for field, value := range reflect.ValueOf(driver).Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if list, isList := value.Interface().([]string); !isList && !value.IsZero() {
			fields[name] = reflect.Indirect(value).Interface()
		} else {
			for _, item := range list {
				fields[name] = append(Get[[]any](fields, name), item)
			}
		}
	}
	return fields
}
