package main

import (
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/script"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"rancherapi": main}) }

func TestOffline(t *testing.T) { script.Run(t, "testdata/offline") }

// Each folder's script gets a fake Rancher of its own, with a private CA.
func TestAgainstRancher(t *testing.T) {
	for dir, version := range map[string]string{"current": ranchertest.Recorded, "old": ranchertest.Rancher26} {
		t.Run(dir, func(t *testing.T) {
			t.Parallel()
			fake := &ranchertest.Server{Version: version}
			server := httptest.NewUnstartedServer(fake)
			server.Config.ErrorLog = log.New(io.Discard, "", 0)
			server.StartTLS()
			t.Cleanup(server.Close)
			ca, file := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), filepath.Join(t.TempDir(), "ca.pem")
			testkit.NoError(t, os.WriteFile(file, ca, 0o600))
			script.Run(t, "testdata/"+dir, "RANCHER_URL="+server.URL, "RANCHER_TOKEN_KEY="+ranchertest.AdminToken,
				"RANCHER_CA_CERTS="+string(ca), "CA_FILE="+file, "USER_TOKEN="+fake.AddUser("u-standard"),
				"AWS_ACCESS_KEY_ID=dummy-id", "AWS_SECRET_ACCESS_KEY=dummy-secret")
		})
	}
}
