package console

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/escrowmq/escrowmq/test/optional"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestMain(m *testing.M) { optional.Main(m, "Chromium") }

// scene is a server, a wire to it, and a browser on its console.
type scene struct {
	*wire.Client
	t      *testing.T
	rig    *rig.Rig
	server *rig.Server
	url    string
	tab    context.Context
}

func newScene(t *testing.T, settings rig.Settings) *scene {
	t.Parallel()
	s := &scene{t: t, rig: rig.ForTest(t)}
	var err error
	s.server, err = s.rig.Serve(settings)
	rig.Must(t, err)
	rig.Must(t, s.server.Start())
	s.Client, s.url = wire.Dial(t, s.server.BrokerAddr), "http://"+s.server.HTTPAddr
	s.startBrowser()
	return s
}

func (s *scene) startBrowser(more ...chromedp.ExecAllocatorOption) {
	t := s.t
	path, err := exec.LookPath("chromium")
	rig.Must(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1360, 900),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))
	patient, giveUp := context.WithTimeout(context.Background(), 3*rig.Patience)
	allocator, end := chromedp.NewExecAllocator(patient, append(options, more...)...)
	tab, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(func() { closeTab(); end(); giveUp() })
	s.tab = tab
	s.do(chromedp.EmulateViewport(1360, 820))
}

func (s *scene) do(steps ...chromedp.Action[chromedp.Void]) {
	s.t.Helper()
	rig.Must(s.t, chromedp.Do(s.tab, steps...))
}

func evaluate[T any](s *scene, script string) T {
	s.t.Helper()
	value, err := chromedp.Run(s.tab, chromedp.Evaluate[T](script))
	rig.Must(s.t, err)
	return value
}

// open goes to a page, which must say all that is wanted.
func (s *scene) open(path string, wanted ...string) {
	s.t.Helper()
	s.do(chromedp.Navigate(s.url + path))
	s.shows(wanted...)
}

// shows waits until the page says all that is wanted, and checks that no text has become markup.
func (s *scene) shows(wanted ...string) {
	s.t.Helper()
	rig.Eventually(s.t, func() error {
		text, err := chromedp.Run(s.tab, chromedp.Evaluate[string](`document.readyState == "complete" ? document.querySelector("main").innerText : ""`))
		for _, words := range wanted {
			if err == nil && !strings.Contains(text, words) {
				err = fmt.Errorf("the page lacks %q:\n%s", words, text)
			}
		}
		return err
	})
	if n := evaluate[int](s, `document.querySelectorAll("body script, main img:not(.brand img), dialog img, marquee, [onerror]").length`); n > 0 {
		s.t.Fatalf("%d elements have come out of somebody's text", n)
	}
	if evaluate[bool](s, `performance.getEntriesByType("resource").some(r => !r.name.startsWith(location.origin))`) {
		s.t.Fatal("the page loads something from elsewhere")
	}
}

// follow clicks the first link or button with a label, and waits for the page that it leads to.
func (s *scene) follow(label string, wanted ...string) {
	s.t.Helper()
	s.leaveBy(clickOn(label))
	s.shows(wanted...)
}

func clickOn(label string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.JSPath(fmt.Sprintf(`[...document.querySelectorAll("main :is(a, button)")].find(e => e.textContent == %q)`, label)))
}

func (s *scene) leaveBy(steps ...chromedp.Action[chromedp.Void]) {
	s.t.Helper()
	_, err := chromedp.RunResponse(s.tab, steps...)
	rig.Must(s.t, err)
}

// ask clicks a button that must ask first.
func (s *scene) ask(label string) {
	s.t.Helper()
	s.do(clickOn(label), chromedp.WaitVisible(chromedp.CSS("#yes")))
	s.shows()
}

func (s *scene) confirm(label string, wanted ...string) {
	s.t.Helper()
	s.ask(label)
	s.leaveBy(chromedp.Click(chromedp.CSS("#yes")))
	s.shows(wanted...)
}

func (s *scene) fill(name, text string) {
	s.t.Helper()
	s.do(chromedp.SendKeys(chromedp.CSS(fmt.Sprintf("main input[name=%s]:not([type=hidden])", name)), text))
}

func (s *scene) rows() int {
	return evaluate[int](s, `document.querySelectorAll("main tbody tr").length`)
}

func (s *scene) picture(name string) {
	s.t.Helper()
	if dir := os.Getenv("ESCROWMQ_SCREENSHOTS"); dir != "" {
		png, err := chromedp.Run(s.tab, chromedp.FullScreenshot(100))
		rig.Must(s.t, err)
		rig.Must(s.t, os.WriteFile(filepath.Join(dir, name+".png"), png, 0o644))
	}
}

// cli returns what a command prints.
func (s *scene) cli(args ...string) string {
	s.t.Helper()
	binary, err := rig.Binary()
	rig.Must(s.t, err)
	return optional.Run(s.t, append([]string{binary}, append(args, "-n", s.server.NameServerAddr)...)...)
}
