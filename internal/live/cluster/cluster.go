// Package cluster reads live state from a Kubernetes API server. Its transport cannot write.
package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/discovery"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // Kubeconfigs may name this provider, as they may for kubectl.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/driftlens/driftlens/internal/secret"
)

const (
	maxInFlight    = 16
	dialTimeout    = 5 * time.Second
	firstTimeout   = 15 * time.Second
	requestTimeout = 90 * time.Second
)

// client-go logs what it also returns. klog has one logger for the process, which must be set before any goroutine uses it.
func init() { klog.SetLogger(klog.Logger{}) }

// Reader reads one cluster. It is safe for concurrent use and keeps nothing between calls.
type Reader struct {
	server    *url.URL
	client    *http.Client
	discovery *discovery.DiscoveryClient
	// namespace is the context's, where Argo CD is looked for if the whole cluster cannot be searched.
	namespace string
	// slots bounds the requests in flight.
	slots chan struct{}
	// firstTimeout bounds the request that finds out whether the cluster answers at all.
	firstTimeout   time.Duration
	requestTimeout time.Duration
	pause          time.Duration
	pageSize       int
	// ahead is nil but in a reader for one check.
	ahead *ahead
}

// Open loads a cluster's address and credentials as kubectl does. It sends no request.
// An empty kubeconfig means $KUBECONFIG, ~/.kube/config or the pod's service account; an empty context, the current one.
func Open(kubeconfig, context string) (*Reader, error) {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loadingRules(kubeconfig), &clientcmd.ConfigOverrides{CurrentContext: context})
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, configError(err)
	}
	r, err := newReader(config)
	if err != nil {
		return nil, configError(err)
	}
	r.namespace, _, _ = loader.Namespace()
	return r, nil
}

func newReader(config *rest.Config) (*Reader, error) {
	config = rest.CopyConfig(config)
	config.UserAgent, config.QPS, config.WarningHandler = "driftlens", -1, rest.NoWarnings{}
	config.Dial = (&net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}).DialContext
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnly{next} })
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	r := &Reader{
		server: server, slots: make(chan struct{}, maxInFlight),
		firstTimeout: firstTimeout, requestTimeout: requestTimeout, pause: 200 * time.Millisecond, pageSize: 500,
		// The transport adds credentials to every request, so a redirect would take them along.
		client: &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
	if config.ExecProvider != nil {
		r.firstTimeout = 5 * time.Minute // The plugin may wait for someone to sign in.
	}
	r.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, r.client)
	return r, err
}

// Server returns the API server's URL.
func (r *Reader) Server() string {
	server := *r.server
	server.User = nil
	return server.String()
}

// Contexts returns the server URL of each context in a kubeconfig.
func Contexts(kubeconfig string) (map[string]string, error) {
	config, err := loadingRules(kubeconfig).Load()
	if err != nil {
		return nil, configError(err)
	}
	servers := map[string]string{}
	for name, context := range config.Contexts {
		if cluster := config.Clusters[context.Cluster]; cluster != nil {
			servers[name] = cluster.Server
		}
	}
	return servers, nil
}

func loadingRules(kubeconfig string) *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules, rules.WarnIfAllMissing = kubeconfig, nil, false
	return rules
}

func configError(err error) error {
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("no cluster is configured; give --kubeconfig or --context, or set KUBECONFIG")
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot read %s: %w", pathErr.Path, pathErr.Err)
	}
	// A parser's message may quote the file, which holds credentials.
	if _, rest, ok := strings.Cut(err.Error(), `error loading config file "`); ok {
		file, _, _ := strings.Cut(rest, `"`)
		return fmt.Errorf("%s is not a readable kubeconfig", file)
	}
	return fmt.Errorf("cannot use the kubeconfig: %s", oneLine(err.Error()))
}

func oneLine(text string) string {
	const limit = 240
	text, _, _ = strings.Cut(strings.TrimSpace(secret.ScrubURLs(text)), "\n")
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return text
}
