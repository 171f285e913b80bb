package planted

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
)

// Runs runs a program of testscript.Main in a folder with these files, and takes what it prints
// and every file that it writes. The commands are split at spaces, and may begin with NAME=VALUE.
// Each must get as far as a plan, succeed if it applies or, after a "!", fail with a [Trial.Refusal].
// The first is run again once the file of the given name, if any, is broken. Files in folders may keep their secrets.
func (t *Trial) Runs(files map[string]daytwo.File, broken string, commands ...string) {
	t.Helper()
	dir := t.TempDir()
	write := func(name string, data []byte) {
		testkit.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		testkit.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	run := func(command string) (status int, output string) {
		words, env := strings.Fields(strings.TrimPrefix(command, "!")), []string{"HOME=" + dir, "AWS_EC2_METADATA_DISABLED=true"}
		for strings.Contains(words[0], "=") {
			env, words = append(env, words[0]), words[1:]
		}
		format := rapid.SampledFrom([]string{"text", "json", "yaml"}).Draw(t.Draws, "format")
		cmd := exec.CommandContext(t.Context(), words[0], append(words[1:], "-o", format)...)
		cmd.Dir, cmd.Env = dir, env
		out, _ := cmd.CombinedOutput() // the exit status is checked
		t.Output.WriteString("\n" + string(out))
		return cmd.ProcessState.ExitCode(), string(out)
	}
	for name, file := range files {
		write(name, file.Data)
	}
	for _, command := range commands {
		status, output := run(command)
		good := status == 0 || status == 2 && !strings.Contains(command, "--apply")
		if command[0] == '!' {
			good = status == 1 && strings.Contains(output, refusal)
		}
		if !good {
			t.Fatalf("%s: exit status %d\n%s", command, status, output)
		}
	}
	if data := files[broken].Data; broken != "" {
		write(broken, append(bytes.Clone(data[:bytes.LastIndex(data, []byte(Canary))+len(Canary)]), "\n\t: ]"...))
		run(commands[0])
	}

	entries, err := os.ReadDir(dir)
	testkit.NoError(t, err)
	for _, entry := range entries {
		if _, given := files[entry.Name()]; !given && !entry.IsDir() {
			t.Output.Write(testkit.File(t, filepath.Join(dir, entry.Name())).Data)
		}
	}
}
