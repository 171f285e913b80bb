package input

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo/internal/secret"
)

const usualCauses = "is it cut short or wrongly indented, or were a tool's warnings saved with it (2>&1)?"

func repeatedKey(name, key string, line, earlier int) error {
	return Errorf("%s:%d: %q is already defined at line %d; give each key once, and separate documents with ---", name, line, key, earlier)
}

// isLossy reports whether a number would not be passed on as it is written: 1.30 becomes
// 1.3, 1.0 becomes 1, 0644 becomes 420, and the commit 1234e56 becomes 1.234e+59.
func isLossy(number string) bool {
	if whole, err := strconv.ParseInt(number, 10, 64); err == nil {
		return strconv.FormatInt(whole, 10) != number
	}
	if strings.HasPrefix(number, ".") {
		number = "0" + number
	}
	value, err := strconv.ParseFloat(number, 64)
	return err != nil || !strings.ContainsAny(number, ".e") ||
		number != strconv.FormatFloat(value, 'f', -1, 64) && number != strconv.FormatFloat(value, 'g', -1, 64)
}

func lossyNumber(name, key, number string, line int) error {
	const longest = 5 // of versions and file modes; a longer one may be a password
	quoted := "it in quotes"
	if len(number) <= longest && !secret.Key(key) && key != "value" {
		quoted = fmt.Sprintf("%q", number)
	}
	return Errorf("%s:%d: the value of %s would be read as a number and lose digits; write %s for text, or the plain decimal number",
		name, line, cmp.Or(key, "an item"), quoted)
}

// OnePage is the error for a reply that holds a token for the next page of its list.
func OnePage(place string) error {
	return Errorf("%s: this is only one page of a list, and what is on the others would be taken not to exist; "+
		"save the whole list, with no limit", place)
}
