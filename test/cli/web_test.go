package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/test/rig"
)

// visitor follows no redirects, and sends its cookie even after being told to drop it.
type visitor struct {
	t         *testing.T
	url       string
	transport *http.Transport
	cookie    *http.Cookie
}

func visit(t *testing.T, url string) *visitor {
	return &visitor{t: t, url: url, transport: &http.Transport{DisableKeepAlives: true}}
}

func (v *visitor) trusting(c rig.Certificate) *visitor {
	var err error
	v.transport.TLSClientConfig, err = c.Trust()
	rig.Must(v.t, err)
	return v
}

// try posts the form, or gets the page if there is none.
func (v *visitor) try(path, form string, status int, want string) error {
	request, err := http.NewRequestWithContext(v.t.Context(), map[bool]string{true: "GET", false: "POST"}[form == ""], v.url+path, strings.NewReader(form))
	rig.Must(v.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if secret, given := request.URL.User.Password(); given {
		request.SetBasicAuth(request.URL.User.Username(), secret)
	}
	if v.cookie != nil {
		request.AddCookie(v.cookie)
	}
	response, err := v.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	for _, cookie := range response.Cookies() {
		if strings.Contains(cookie.Name, "session") && cookie.Value != "" {
			v.cookie = cookie
		}
	}
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != status || !strings.Contains(string(body), want) {
		err = fmt.Errorf("%s gave %s, want %d and %q in:\n%s", path, response.Status, status, want, body)
	}
	return errors.Join(err, response.Body.Close())
}

func (v *visitor) want(path, form string, status int, want string) {
	v.t.Helper()
	rig.Must(v.t, v.try(path, form, status, want))
}

func signIn(name, secret string) string {
	return url.Values{"do": {"sign-in"}, "name": {name}, "secret": {secret}}.Encode()
}

func TestConsolesNeedAnAdministratorsSession(t *testing.T) {
	for _, kind := range []string{"a broker's", "standalone"} {
		t.Run(kind, func(t *testing.T) {
			h, certificate := newHost(t), rig.Certificates(t)
			ops, shop := h.secret("add ops --admin"), h.secret("add shop --publish * --subscribe *")
			server := h.serve(certificate.Settings())
			console := server
			if kind == "standalone" {
				var err error
				console, err = h.rig.Console(h.nameServers, "--tls-ca", certificate.CA, "--set", "aclFile="+h.accounts(),
					"--set", "tls.server.certPath="+certificate.Cert, "--set", "tls.server.keyPath="+certificate.Key)
				rig.Must(t, err)
				rig.Must(t, console.Start())
			}
			rig.WantMention(t, console.Log(), "console=https://")
			visit(t, "http://"+console.HTTPAddr).want("/", signIn("ops", ops), 403, "only TLS")

			const create = "do=create-topic&topic=orders&queues=1"
			v := visit(t, "https://"+console.HTTPAddr).trusting(certificate)
			for path := range strings.FieldsSeq("/ /messages /transactions /timers /dead-letters /topics /topic /groups /group /cluster") {
				v.want(path, "", 401, "Secret key")
				v.want(path, create, 401, "nothing was done")
			}
			for _, form := range []string{signIn("shop", shop), signIn("ops", shop), signIn(ops, "ops"), signIn("", "")} {
				v.want("/", form, 401, "of an administrator")
			}
			v.want("/topics", signIn("ops", ops), 303, "")
			if c := v.cookie; !c.Secure || !c.HttpOnly || c.SameSite != http.SameSiteLaxMode {
				t.Errorf("the cookie is %v", c)
			}
			v.want("/topics", create, 303, "")
			v.want("/topics", "", 200, "orders")
			rig.WantMention(t, server.Log(), `action="save a topic" account=ops operator=console@127.0.0.1`)
			v.want("/", "do=sign-out", 303, "")
			v.want("/", "", 401, "Secret key")

			v.want("/", signIn("ops", ops), 303, "")
			h.ok("user revoke ops --admin", "")
			rig.Eventually(t, func() error { return v.try("/topics", "", 401, "Secret key") })
			rig.Eventually(t, func() error { return v.try("/", signIn("ops", shop), 429, "too many") })
			if log := server.Log() + console.Log(); strings.Contains(log, ops) || strings.Contains(log, shop) {
				t.Errorf("a secret is logged:\n%s", log)
			}
		})
	}
}

func TestStandaloneConsoleIsNoOpenDoor(t *testing.T) {
	h := newHost(t)
	h.nameServers = h.startNameServer().NameServerAddr
	h.refused("console --port 0 --set bindAddress=192.0.2.1", "refusing to listen")
	h.startBroker("broker-a")
	console, err := h.rig.Console(h.nameServers)
	rig.Must(t, err)
	rig.Must(t, console.Start())
	visit(t, "http://"+console.HTTPAddr).want("/cluster", "", 200, "broker-a")

	ops := h.secret("add ops --admin")
	rig.Must(t, os.WriteFile(h.accounts(), []byte(h.accountsText()+"  whiteRemoteAddress: 127.0.0.1\n"), 0o600))
	console, err = h.rig.Console(h.serve(nil).NameServerAddr)
	rig.Must(t, err)
	rig.Must(t, console.Start())
	visit(t, "http://"+console.HTTPAddr).want("/", signIn("ops", "not "+ops), 401, "cannot be checked")
}

func TestConsoleWithoutAccountsDoesNotPassForAServer(t *testing.T) {
	h := newHost(t)
	h.secret("add ops --admin")
	secret := rig.Settings{"clusterSecret": "the-same-on-both-brokers"}
	open, err := h.rig.Broker(secret.With(rig.Settings{"brokerName": "broker-b"}), h.serve(secret).NameServerAddr)
	rig.Must(t, err)
	rig.Must(t, open.Start())
	visit(t, "http://"+open.HTTPAddr).want("/topics", "", 502, "code 16")
}

func TestMetricsNeedAnAccountAndFollowTheCertificate(t *testing.T) {
	h, certificate := newHost(t), rig.Certificates(t)
	prometheus, shop := h.secret("add prometheus --metrics"), h.secret("add shop --publish orders")
	at := h.serve(certificate.Settings()).HTTPAddr
	plain := visit(t, "http://"+at)
	plain.want("/healthz", "", 200, "ok")
	plain.want("/metrics", "", 403, "only TLS")
	for _, user := range []string{"", "shop:" + shop + "@", "prometheus:" + shop + "@"} {
		visit(t, "https://"+user+at).trusting(certificate).want("/metrics", "", 401, "--metrics")
	}
	scraper := visit(t, "https://prometheus:"+prometheus+"@"+at).trusting(certificate)
	for range 20 {
		scraper.want("/metrics", "", 200, "go_goroutines")
	}
	scraper.want("/", "", 401, "Secret key")

	renewed, err := rig.NewCertificate(filepath.Dir(certificate.Cert))
	rig.Must(t, err)
	rig.Eventually(t, func() error { return scraper.trusting(renewed).try("/metrics", "", 200, "go_goroutines") })
}
