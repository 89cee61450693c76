package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/escrowmq/escrowmq/internal/auth"
)

// userHandler serves somebody who has been let in. Without accounts, the credentials are zero.
type userHandler func(http.ResponseWriter, *http.Request, auth.Credentials)

var loginTemplate = lazyTemplate("login.html")

// admit is the one way to a page or an action. The form to sign in stands in for the page, and so leads back to it.
func (c *console) admit(next userHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		cookie := sessionCookie(r)
		if sent, err := r.Cookie(cookie.Name); err == nil {
			cookie.Value = sent.Value
		}
		s, isSignedIn := c.sessions.find(r.Context(), cookie.Value)
		switch do := r.PostFormValue("do"); {
		case !isSignedIn && !c.Accounts.Exist(r.Context()):
			next(w, r, auth.Credentials{})
		case do == "sign-in":
			c.sessions.end(cookie.Value)
			c.signIn(w, r)
		case do == "sign-out":
			c.sessions.end(cookie.Value)
			cookie.Value, cookie.MaxAge = "", -1
			http.SetCookie(w, cookie)
			http.Redirect(w, r, "/", http.StatusSeeOther)
		case isSignedIn:
			next(w, r, s.credentials)
		case r.Method == http.MethodPost:
			render(w, http.StatusUnauthorized, loginTemplate(), "nothing was done, since you are not signed in")
		default:
			render(w, http.StatusUnauthorized, loginTemplate(), "")
		}
	}
}

func (c *console) signIn(w http.ResponseWriter, r *http.Request) {
	credentials := auth.Credentials{AccessKey: strings.TrimSpace(r.PostFormValue("name")), SecretKey: r.PostFormValue("secret")}
	var isAdmin func(context.Context) bool
	err := c.attempts.Try(r.RemoteAddr, func() (err error) {
		if credentials.AccessKey == "" || credentials.SecretKey == "" {
			return errNotAdmitted
		}
		isAdmin, err = c.Accounts.SignIn(r.Context(), credentials)
		return err
	})
	switch {
	case errors.Is(err, auth.ErrTooManyAttempts):
		render(w, http.StatusTooManyRequests, loginTemplate(), err.Error())
	case err != nil:
		c.Log.Warn("refused a sign-in to the console", "client", r.RemoteAddr, "error", err) // The name may be a secret in the wrong place.
		render(w, http.StatusUnauthorized, loginTemplate(), err.Error())
	default:
		c.Log.Info("audit", "action", "sign in to the console", "account", credentials.AccessKey, "client", r.RemoteAddr)
		cookie := sessionCookie(r)
		cookie.Value = c.sessions.begin(credentials, isAdmin)
		http.SetCookie(w, cookie)
		http.Redirect(w, r, r.URL.RequestURI(), http.StatusSeeOther)
	}
}

// sessionCookie has the port in its name, since browsers share cookies between all the consoles of a host.
func sessionCookie(r *http.Request) *http.Cookie {
	cookie := &http.Cookie{
		Name: "escrowmq-session" + (&url.URL{Host: r.Host}).Port(), Path: "/", HttpOnly: true, Secure: r.TLS != nil,
		SameSite: http.SameSiteLaxMode, // A link from an alert may show a page. Changes need a POST.
	}
	if cookie.Secure {
		cookie.Name = "__Host-" + cookie.Name
	}
	return cookie
}
