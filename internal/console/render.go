package console

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"math"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/moment"
	"github.com/escrowmq/escrowmq/internal/version"
)

const (
	pageRows = 50
	// maxPage bounds how much is fetched for one page, since brokers' lists are merged from their beginnings.
	maxPage = 1000
)

// view is one showing of a page: what was asked, and what its template needs.
type view struct {
	*http.Request
	client *admin.Client

	Page          page
	Pages         []page
	Cluster, Zone string
	Account       string // that has signed in, if any
	Version       string
	Notice        notice
	Failure       string
	LeftOut       map[string]bool // the broker groups that run RocketMQ
	Data          any
	Before, After string // the links to the pages of a list on either side
}

// Param returns a parameter of the URL.
func (v *view) Param(name string) string { return strings.TrimSpace(v.URL.Query().Get(name)) }

func (v *view) number() int {
	n, _ := strconv.Atoi(v.Param("page"))
	return min(max(n, 1), maxPage)
}

// limit returns how much of a list paged needs.
func (v *view) limit() int { return v.number()*pageRows + 1 }

// paged returns the part of a list that is asked for, and sets the links to its neighbours.
func paged[T any](v *view, rows []T) []T {
	link := func(number int) string {
		query := v.URL.Query()
		query.Set("page", strconv.Itoa(number))
		return "?" + query.Encode()
	}
	n := v.number()
	if n > 1 {
		v.Before = link(n - 1)
	}
	if len(rows) > n*pageRows && n < maxPage {
		v.After = link(n + 1)
	}
	return rows[min(len(rows), (n-1)*pageRows):min(len(rows), n*pageRows)]
}

// lazyTemplate parses templates when they are first needed, since most brokers' consoles are never opened. It runs the first.
func lazyTemplate(names ...string) func() *template.Template {
	return sync.OnceValue(func() *template.Template {
		folder, _ := fs.Sub(files, "templates") // The name is valid.
		return template.Must(template.New(names[0]).Funcs(functions).ParseFS(folder, append(names, "parts.html")...))
	})
}

func (c *console) show(p page) userHandler {
	parse := lazyTemplate("layout.html", p.template+".html")
	return func(w http.ResponseWriter, r *http.Request, user auth.Credentials) {
		v := &view{
			Request: r, LeftOut: map[string]bool{}, Page: p, Pages: pages, Notice: takeNotice(w, r),
			Cluster: c.Cluster().Cluster, Account: user.AccessKey, Zone: time.Now().Format("MST"), Version: version.Number,
		}
		v.client = c.clientFor(r, user, func(name string) { v.LeftOut[name] = true })
		status := http.StatusOK
		if err := p.load(v); err != nil {
			if v.Failure, status = err.Error(), http.StatusBadGateway; errors.Is(err, admin.ErrNoTopic) || errors.Is(err, admin.ErrNoGroup) {
				status = http.StatusNotFound
			} else if errors.Is(err, errBadInput) {
				status = http.StatusBadRequest
			}
		}
		render(w, status, parse(), v)
	}
}

func render(w http.ResponseWriter, status int, t *template.Template, data any) {
	var html bytes.Buffer
	if err := t.Execute(&html, data); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w)
}

// button is a form that carries out one action, after a question if it has one.
type button struct {
	Label, Style, Action, Question string
	Fields                         url.Values
}

var functions = template.FuncMap{
	"count":    func(n any) string { return humanize.Comma(reflect.ValueOf(n).Int()) },
	"rate":     formatRate,
	"size":     func(n any) string { return humanize.IBytes(uint64(max(0, reflect.ValueOf(n).Int()))) },
	"time":     moment.Format,
	"relative": func(millis int64) string { return humanize.Time(time.UnixMilli(millis)) },
	"span":     moment.FormatSpan,
	"hexDump":  func(data []byte) string { return hex.Dump(data[:min(len(data), 1024)]) },
	"reserved": message.IsReserved,
	"tone":     toneOf,
	"button": func(label, style, action, question string, pairs ...any) button {
		b := button{Label: label, Style: style, Action: action, Question: question, Fields: url.Values{}}
		for i := 0; i+1 < len(pairs); i += 2 {
			b.Fields.Set(fmt.Sprint(pairs[i]), fmt.Sprint(pairs[i+1]))
		}
		return b
	},
}

func formatRate(perSecond float64) string {
	if perSecond < 100 {
		return humanize.FtoaWithDigits(math.Round(perSecond*10)/10, 1)
	}
	return humanize.Comma(int64(perSecond))
}

// toneOf gives the colour of a word that names a state or an event.
func toneOf(word any) string {
	switch fmt.Sprint(word) {
	case "ok", "queued", "committed", "republished", "consumed", "replayed", "applied", "master":
		return "good"
	case "warning", "catching-up", "provisional", "retrying", "failed", "paused", "skipped", "passed", "filters-differ", "holds-segments", "late-rollback":
		return "warn"
	case "problem", "down", "cut-off", "no-master", "parked", "late-commit", "dead", "bad-filter", "topics-differ", "duplicate-client-id":
		return "bad"
	case "open", "scheduled", "due", "waiting", "in-flight":
		return "info"
	default:
		return "plain"
	}
}
