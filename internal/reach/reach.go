// Package reach finds the way from a management cluster into its workload clusters, for reading.
package reach

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// SecretKey holds the kubeconfig in the Secret NAME-kubeconfig, for both Cluster API
// (util/secret/consts.go) and Rancher (pkg/provisioningv2/kubeconfig/manager.go).
const SecretKey = "value"

// FromKubeconfig reads a kubeconfig that someone else wrote. It takes only what stands in the
// file itself: it runs no plugin and opens no other file. Its errors quote nothing from it.
func FromKubeconfig(data []byte) (*rest.Config, error) {
	file, err := clientcmd.Load(data)
	if err != nil {
		return nil, errors.New("the key " + SecretKey + " holds no valid kubeconfig")
	}
	current := file.Contexts[file.CurrentContext]
	if current == nil || file.Clusters[current.Cluster] == nil || file.AuthInfos[current.AuthInfo] == nil {
		return nil, errors.New("the key " + SecretKey + " holds no kubeconfig with a current context, its cluster and its user")
	}
	cluster, user := file.Clusters[current.Cluster], file.AuthInfos[current.AuthInfo]
	server, serverErr := url.Parse(cluster.Server)
	proxy, proxyErr := url.Parse(cluster.ProxyURL)
	switch {
	case user.Exec != nil || user.AuthProvider != nil:
		return nil, errors.New("it needs an exec plugin or an auth provider, and a program named in a Secret is never run")
	case cluster.CertificateAuthority+user.ClientCertificate+user.ClientKey+user.TokenFile != "":
		return nil, errors.New("it names local files, and files named in a Secret are never read")
	case serverErr != nil || server.Scheme != "https" || server.Host == "" || server.User != nil || proxyErr != nil:
		return nil, errors.New("its server is not a plain https URL, or its proxy-url is not a URL")
	}
	config := &rest.Config{
		Host: cluster.Server, BearerToken: user.Token, Username: user.Username, Password: user.Password, QPS: -1,
		Impersonate: rest.ImpersonationConfig{
			UserName: user.Impersonate, UID: user.ImpersonateUID, Groups: user.ImpersonateGroups, Extra: user.ImpersonateUserExtra,
		},
		TLSClientConfig: rest.TLSClientConfig{
			ServerName: cluster.TLSServerName, Insecure: cluster.InsecureSkipTLSVerify,
			CAData: cluster.CertificateAuthorityData, CertData: user.ClientCertificateData, KeyData: user.ClientKeyData,
		},
	}
	if cluster.ProxyURL != "" {
		config.Proxy = http.ProxyURL(proxy)
	}
	return config, nil
}

// ThroughRancher returns the caller's own way into the cluster with this ID, if the caller reaches
// the management cluster through Rancher, and else nil. The Secret that Rancher keeps has its
// internal-server-url, which only pods of the management cluster can reach.
func ThroughRancher(management *rest.Config, id string) *rest.Config {
	const proxy = "/k8s/clusters/"
	rancher, through := strings.CutSuffix(strings.TrimSuffix(management.Host, "/"), proxy+"local")
	if !through || len(validation.IsDNS1123Label(id)) > 0 {
		return nil
	}
	config := rest.CopyConfig(management)
	config.Host = rancher + proxy + id
	return config
}

// Reader returns a client that sends only GET requests, and none past the end of ctx.
func Reader(ctx context.Context, config *rest.Config) (client.Client, error) {
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{}
	httpClient, err := HTTPClient(ctx, config)
	if err != nil {
		return nil, err
	}
	return client.New(config, client.Options{HTTPClient: httpClient})
}

// HTTPClient is the transport of [Reader].
func HTTPClient(ctx context.Context, config *rest.Config) (*http.Client, error) {
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { utilnet.CloseIdleConnectionsFor(transport) })
	return &http.Client{
		Transport: readOnly{ctx, transport},
		// client-go would send the caller's token on to whatever host a workload cluster names.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

type readOnly struct {
	ctx  context.Context
	next http.RoundTripper
}

func (r readOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		return nil, fmt.Errorf("this client only reads, and does not send %s", request.Method)
	}
	if request.Context().Done() == nil { // API discovery takes no context
		request = request.WithContext(r.ctx)
	}
	response, err := r.next.RoundTrip(request)
	if err != nil && request.Context().Err() != nil {
		err = context.Cause(request.Context()) // HTTP/2 drops it
	}
	return response, err
}
