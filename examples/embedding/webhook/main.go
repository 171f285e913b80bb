// Command webhook refuses edits that would break a Rancher cluster or replace its machines.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"net/http"

	"github.com/go-logr/logr/funcr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/rancherapi"
)

// allow names a risk's code. It counts only in the edit that sets it.
const allow = "example.com/allow"

func judge(_ context.Context, request admission.Request) admission.Response {
	var before, after rancherapi.Cluster
	if err := errors.Join(json.Unmarshal(request.OldObject.Raw, &before), json.Unmarshal(request.Object.Raw, &after)); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	var options rancherapi.ApplyOptions
	if code := after.Annotations[allow]; code != "" && code != before.Annotations[allow] {
		options.Allow = []daytwo.Allowance{{Code: daytwo.Code(code)}}
	}
	plan, err := rancherapi.PlanEdit(rancherapi.Snapshot{}, &before, &after, options)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if err := plan.Err(); err != nil {
		return admission.Denied(err.Error())
	}
	response := admission.Allowed("")
	for _, f := range plan.Findings {
		if f.Severity == daytwo.Warning {
			response.Warnings = append(response.Warnings, f.Message)
		}
	}
	return response
}

func main() {
	var options webhook.Options
	flag.StringVar(&options.Host, "host", "", "address to listen on")
	flag.IntVar(&options.Port, "port", 9443, "port to listen on")
	flag.StringVar(&options.CertDir, "certs", "/certs", "folder with tls.crt and tls.key")
	flag.Parse()
	ctrl.SetLogger(funcr.New(func(_, line string) { log.Print(line) }, funcr.Options{}))

	server := webhook.NewServer(options)
	server.Register("/clusters", &admission.Webhook{Handler: admission.HandlerFunc(judge)})
	if err := server.Start(ctrl.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}
