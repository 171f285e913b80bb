package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/daytwo/daytwo/internal/testkit/script"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"cloudprovider": main}) }

func TestScripts(t *testing.T) {
	t.Parallel()
	script.Run(t, "testdata")
}
