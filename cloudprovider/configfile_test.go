package cloudprovider

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestEditTouchesOnlyWhatChanges(t *testing.T) {
	change := func(key string, operation Operation, from, to string) []Change {
		return []Change{{Layer: "config.yaml", Key: key, Operation: operation, Old: from, New: to}}
	}
	add := change("kubelet-arg", AddEntry, "", "new=1,2")
	replace := change("kubelet-arg", ReplaceEntry, "old=1", "new=1,2")
	remove := change("kubelet-arg", RemoveEntry, "old=1", "")
	drop := append(change("kubelet-arg", RemoveEntry, "old=1", ""), change("kubelet-arg", UnsetKey, "", "")...)
	set := change(source.KeyNoEmbedded, SetKey, "", "true")
	for _, tt := range []struct {
		changes       []Change
		before, after string
	}{
		{add, "", "kubelet-arg:\n  - new=1,2\n"},
		{add, "# only this", "# only this\nkubelet-arg:\n  - new=1,2\n"},
		{add, "---\nmode:   0644\nsan:\n- a\n...\n", "---\nmode:   0644\nsan:\n- a\nkubelet-arg:\n- new=1,2\n...\n"},
		{add, "kubelet-arg: a=1  # why\nb: c\n", "kubelet-arg:\n  - a=1  # why\n  - new=1,2\nb: c\n"},
		{add, "kubelet-arg:\n    - \"é=1\" # why\n\n# next\nb: c", "kubelet-arg:\n    - \"é=1\" # why\n    - \"new=1,2\"\n\n# next\nb: c"},
		{add, "kubelet-arg: [ a=1 ] # why\n", "kubelet-arg: [ a=1, \"new=1,2\" ] # why\n"},
		{add, "kubelet-arg: []\n", "kubelet-arg: [\"new=1,2\"]\n"},
		{add, "kubelet-arg: # none\nb: c\n", "kubelet-arg: # none\n  - new=1,2\nb: c\n"},
		{add, "kubelet-arg: >-\n  a=1\nb: c\n", "kubelet-arg: [\"a=1\", \"new=1,2\"]\nb: c\n"},
		{add, "kubelet-arg: &a\n- a=1\nkube-proxy-arg: *a\n", "kubelet-arg: &a\n- a=1\n- new=1,2\nkube-proxy-arg: [\"a=1\"]\n"},
		{add, "x: &a [a=1]\nkubelet-arg: *a\n", "x: &a [a=1]\nkubelet-arg: [\"a=1\", \"new=1,2\"]\n"},
		{add, `{"token":"t","kubelet-arg":"a=1"}`, `{"token":"t","kubelet-arg":["a=1", "new=1,2"]}`},
		{add, "{\n\t\"kubelet-arg\": [\n\t\t\"a=1\"\n\t]\n}\n", "{\n\t\"kubelet-arg\": [\n\t\t\"a=1\",\n\t\t\"new=1,2\"\n\t]\n}\n"},
		{set, "{\n  \"san\": [\"a\"]\n}\n", "{\n  \"san\": [\"a\"],\n  \"disable-cloud-controller\": true\n}\n"},
		{set, "{}", `{"disable-cloud-controller": true}`},
		{set, "disable-cloud-controller:   'false' # why\n", "disable-cloud-controller:   true # why\n"},
		{set, "disable-cloud-controller:\nb: c\n", "disable-cloud-controller: true\nb: c\n"},
		{replace, "kubelet-arg:\n  - 'old=1'   # why\n  - a=1\n", "kubelet-arg:\n  - 'new=1,2'   # why\n  - a=1\n"},
		{replace, "kubelet-arg: [old=1, a=1]\n", "kubelet-arg: [\"new=1,2\", a=1]\n"},
		{replace, "kubelet-arg: &g old=1\nkube-proxy-arg: *g\n", "kubelet-arg: &g new=1,2\nkube-proxy-arg: \"old=1\"\n"},
		{remove, "kubelet-arg:\n  # above\n  - old=1 # beside\n  - a=1\n", "kubelet-arg:\n  # above\n  # beside\n  - a=1\n"},
		{remove, "kubelet-arg:\n- old=1\nb: c\n", "kubelet-arg: []\nb: c\n"},
		{remove, "kubelet-arg: [a=1, old=1]\n", "kubelet-arg: [a=1]\n"},
		{drop, "a: b\nkubelet-arg: old=1\nc: d\n", "a: b\nc: d\n"},
		{drop, "kubelet-arg:\n- old=1", ""},
		{drop, `{"a": "b", "kubelet-arg": ["old=1"]}`, `{"a": "b"}`},
		{drop, `{"kubelet-arg": "old=1", "a": "b"}`, `{"a": "b"}`},
	} {
		saveAs := map[string]func(string) string{
			"plain": func(s string) string { return s },
			"BOM":   func(s string) string { return "\ufeff" + s },
			"UTF-16": func(s string) string {
				encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String("\ufeff" + s)
				return encoded
			},
		}
		if strings.Contains(tt.before, "\n") {
			saveAs["CRLF"] = func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }
		}
		for form, save := range saveAs {
			got, err := EditFile(files(save(tt.before))[0], tt.changes)
			if err != nil || string(got) != save(tt.after) && tt.after+string(got) != "" {
				t.Errorf("%s %q:\n got %q, %v\nwant %q", form, tt.before, got, err, save(tt.after))
			}
		}
	}
	if _, err := EditFile(files("kubelet-arg: other=1")[0], replace); !errors.Is(err, daytwo.ErrInvalidInput) {
		t.Errorf("an entry that is gone: got %v", err)
	}
}

func FuzzConfigFile(f *testing.F) {
	f.Add(heldInTree)
	f.Add("kubelet-arg: &a ['feature-gates=CSIMigration=false', b] # c\r\nkube-apiserver-arg: *a")
	f.Add(`{"cloud-provider-name": null, "kubelet-arg+": []}`)
	f.Fuzz(func(t *testing.T, text string) {
		config, err := DecodeConfig(files(text)...)
		if err != nil {
			return
		}
		config.Version = "1.24"
		o := SetupOptions{Cloud: AWS}
		if edited, err := EditFile(files(text)[0], setUp(t, config, o).Changes); err == nil {
			testkit.Equal(t, Diff(setUp(t, server(t, "1.24", string(edited)), o).Changes), "")
		}
	})
}
