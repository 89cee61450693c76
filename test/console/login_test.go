package console

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/escrowmq/escrowmq/test/optional"
	"github.com/escrowmq/escrowmq/test/rig"
)

// The browser trusts this certificate's key, and no other.
func trusting(t *testing.T, c rig.Certificate) chromedp.ExecAllocatorOption {
	pair, err := tls.LoadX509KeyPair(c.Cert, c.Key)
	rig.Must(t, err)
	sum := sha256.Sum256(pair.Leaf.RawSubjectPublicKeyInfo)
	return chromedp.Flag("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(sum[:]))
}

func (s *scene) signIn(name, secret string, wanted ...string) {
	s.t.Helper()
	s.fill("name", name)
	s.fill("secret", secret)
	s.follow("Sign in", wanted...)
}

func TestAdministratorSignsInOverTLSAndIsNamedInTheAuditLog(t *testing.T) {
	t.Parallel()
	s, accounts, certificate := &scene{t: t, rig: rig.ForTest(t)}, filepath.Join(t.TempDir(), "plain_acl.yml"), rig.Certificates(t)
	binary, err := rig.Binary()
	rig.Must(t, err)
	user := func(args ...string) string {
		var printed struct{ SecretKey string }
		output := optional.Run(t, append(append([]string{binary, "user"}, args...), "--json", "--file", accounts)...)
		rig.Must(t, json.NewDecoder(strings.NewReader(output)).Decode(&printed))
		return printed.SecretKey
	}
	ops, shop := user("add", "ops", "--admin"), user("add", "shop", "--publish", "orders")
	s.server, err = s.rig.Serve(certificate.Settings().With(rig.Settings{"aclFile": accounts}))
	rig.Must(t, err)
	rig.Must(t, s.server.Start())
	s.url = "https://" + s.server.HTTPAddr
	s.startBrowser(trusting(t, certificate))

	s.open("/topics", "Secret key")
	s.picture("login")
	s.signIn("shop", shop, "not the name and the secret key of an administrator")
	evaluate[string](s, `document.documentElement.style.colorScheme = "dark"`)
	s.picture("login-dark")
	s.signIn("ops", ops, "Topics")
	if cookies := evaluate[string](s, "document.cookie"); cookies != "" {
		t.Errorf("a script can read %q", cookies)
	}
	s.fill("topic", "orders")
	s.follow("Create", "Created orders")
	s.picture("signed-in")
	rig.WantMention(t, s.server.Log(), `action="save a topic" account=ops`)

	s.leaveBy(chromedp.Click(chromedp.CSS("#sign-out")))
	s.open("/", "Secret key")
	s.signIn("ops", ops, "Overview")
	rotated := user("rotate", "ops", "--yes")
	s.shows("Secret key") // The live page finds out by itself.
	s.signIn("ops", rotated, "Overview")
}
