package console

import (
	"net/http"
	"net/url"
	"strings"
)

// notice says how an action went. It waits in a cookie for the next page, since a link must not be able to put words there.
type notice struct {
	Failed bool
	Text   string
}

const (
	noticeCookie   = "escrowmq-notice"
	maxNoticeBytes = 1000
	failureMark    = "!"
)

func leaveNotice(w http.ResponseWriter, n notice) {
	value := url.QueryEscape(n.Text[:min(len(n.Text), maxNoticeBytes)])
	if n.Failed {
		value = failureMark + value
	}
	http.SetCookie(w, &http.Cookie{Name: noticeCookie, Value: value, Path: "/", MaxAge: 60, HttpOnly: true, SameSite: http.SameSiteStrictMode})
}

func takeNotice(w http.ResponseWriter, r *http.Request) (n notice) {
	if cookie, err := r.Cookie(noticeCookie); err == nil {
		http.SetCookie(w, &http.Cookie{Name: noticeCookie, Path: "/", MaxAge: -1})
		n.Text, n.Failed = strings.CutPrefix(cookie.Value, failureMark)
		n.Text, _ = url.QueryUnescape(n.Text)
	}
	return n
}
