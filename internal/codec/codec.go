// Package codec encodes the records that we keep in users' annotations, tags and ConfigMaps.
// Each is a JSON object whose first key is its format version.
package codec

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

const version = 1

// Encode takes a struct of plain fields, which cannot fail to encode.
func Encode[Record any](record Record) string {
	fields, _ := json.Marshal(record)
	return strings.TrimSuffix(fmt.Sprintf(`{"version":%d,%s`, version, fields[1:len(fields)-1]), ",") + "}"
}

// Decode returns the zero value with an error, which reads on from the record's name.
func Decode[Record any](text string) (Record, error) {
	var head struct{ Version int }
	var record, none Record
	err := errors.Join(json.Unmarshal([]byte(text), &head), json.Unmarshal([]byte(text), &record))
	if head.Version > version {
		return none, fmt.Errorf("is in format %d, and this release reads %d", head.Version, version)
	} else if err != nil || head.Version < version {
		return none, errors.New("is damaged")
	}
	return record, nil
}

// DecodeOptional is [Decode] where an empty text means that nothing is on record yet.
func DecodeOptional[Record any](text string) (none Record, _ error) {
	if text == "" {
		return none, nil
	}
	return Decode[Record](text)
}
