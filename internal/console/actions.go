package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/moment"
)

const actionTimeout = time.Minute

// action is a change that a form can ask for.
type action struct {
	// do returns a sentence that says what it did.
	do func(context.Context, *admin.Client, url.Values) (string, error)
	// needs are the fields that must not be empty. Without one, most would act on everything.
	needs []string
	// leadsTo is the page to show after success, if the one that asked is gone.
	leadsTo string
}

// confirmed is the field that the browser adds once its user has said yes.
const confirmed = "confirmed"

var actions = map[string]action{
	"commit":       {do: decide(true, "Committed"), needs: []string{"broker", "id", confirmed}},
	"rollback":     {do: decide(false, "Rolled back"), needs: []string{"broker", "id", confirmed}},
	"recheck":      {do: recheck},
	"cancel":       {do: cancelTimer, needs: []string{"topic", "id", confirmed}},
	"replay":       {do: takeLetters((*admin.Client).ReplayDeadLetters, "Replayed"), needs: []string{"group", confirmed}},
	"purge":        {do: takeLetters((*admin.Client).PurgeDeadLetters, "Purged"), needs: []string{"group", confirmed}},
	"create-topic": {do: createTopic, needs: []string{"topic", "queues"}},
	"delete-topic": {do: deleteTopic, needs: []string{"topic", confirmed}, leadsTo: "/topics"},
	"pause":        {do: setPaused(true, "Paused"), needs: []string{"group", confirmed}},
	"resume":       {do: setPaused(false, "Resumed"), needs: []string{"group"}},
	"reset":        {do: resetGroup, needs: []string{"group", "topic", "to", confirmed}},
	"delete-group": {do: deleteGroup, needs: []string{"group", confirmed}, leadsTo: "/groups"},
	"switchover":   {do: switchover, needs: []string{"broker", "id", confirmed}},
}

// act carries out a form's action, and sends the browser back with word of how it went.
func (c *console) act(w http.ResponseWriter, r *http.Request, user auth.Credentials) {
	a, known := actions[r.PostFormValue("do")]
	if !known {
		http.Error(w, "There is no such action.", http.StatusBadRequest)
		return
	}
	for _, field := range a.needs {
		if r.PostForm.Get(field) == "" {
			http.Error(w, fmt.Sprintf("Nothing was done, since the form lacks %q.", field), http.StatusBadRequest)
			return
		}
	}
	ctx, cancel := context.WithTimeout(r.Context(), actionTimeout)
	defer cancel()
	next := r.URL.RequestURI()
	if done, err := a.do(ctx, c.clientFor(r, user, nil), r.PostForm); err != nil {
		leaveNotice(w, notice{Failed: true, Text: err.Error()})
	} else {
		leaveNotice(w, notice{Text: done})
		next = cmp.Or(a.leadsTo, next)
	}
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func decide(commit bool, done string) func(context.Context, *admin.Client, url.Values) (string, error) {
	return func(ctx context.Context, client *admin.Client, form url.Values) (string, error) {
		halves, err := client.FindHalves(ctx, admin.HalfSelection{Key: form.Get("id")})
		// A business key could read like that offset id.
		halves = slices.DeleteFunc(halves, func(h admin.HalfOnBroker) bool { return h.Broker != form.Get("broker") || h.OffsetID != form.Get("id") })
		if len(halves) == 0 {
			return "", cmp.Or(err, errors.New("that transaction has been decided meanwhile, or its broker's master has changed: look again"))
		}
		_, err = client.DecideHalves(ctx, halves, commit)
		return done + " 1 half message.", err
	}
}

func recheck(ctx context.Context, client *admin.Client, form url.Values) (string, error) {
	count, err := client.Recheck(ctx, form.Get("group"))
	return fmt.Sprintf("Asking about %s, once a producer is connected.", english.Plural(count, "half message", "")), err
}

func cancelTimer(ctx context.Context, client *admin.Client, form url.Values) (string, error) {
	result, err := client.CancelTimers(ctx, form.Get("topic"), form.Get("id"))
	if result.TooLate {
		err = errors.New("too late: it has fired, or was cancelled before")
	}
	return fmt.Sprintf("Cancelled %s.", english.Plural(result.Cancelled, "timer", "")), err
}

func takeLetters(take func(*admin.Client, context.Context, admin.Selection, admin.Pace) (int, error), done string,
) func(context.Context, *admin.Client, url.Values) (string, error) {
	return func(ctx context.Context, client *admin.Client, form url.Values) (string, error) {
		until, err := parseTime("until", form.Get("until"))
		if err != nil {
			return "", err
		}
		count, err := take(client, ctx, admin.Selection{Group: form.Get("group"), Key: form.Get("key"), Until: until}, admin.Pace{})
		sentence := fmt.Sprintf("%s %s.", done, english.Plural(count, "dead letter", ""))
		if err != nil {
			err = fmt.Errorf("%s Then: %w", sentence, err)
		}
		return sentence, err
	}
}

func createTopic(ctx context.Context, client *admin.Client, form url.Values) (string, error) {
	topic := strings.TrimSpace(form.Get("topic"))
	queues, err := strconv.Atoi(form.Get("queues"))
	if err != nil {
		return "", fmt.Errorf("%q is not a number of queues", form.Get("queues"))
	}
	brokers, err := client.CreateTopic(ctx, topic, queues)
	return changed("Created", topic, brokers), err
}

func deleteTopic(ctx context.Context, client *admin.Client, form url.Values) (string, error) {
	brokers, err := client.DeleteTopic(ctx, form.Get("topic"))
	return changed("Deleted", form.Get("topic"), brokers), err
}

func setPaused(paused bool, done string) func(context.Context, *admin.Client, url.Values) (string, error) {
	return func(ctx context.Context, client *admin.Client, form url.Values) (string, error) {
		brokers, err := client.PauseGroup(ctx, form.Get("group"), paused)
		return changed(done, form.Get("group"), brokers), err
	}
}

func resetGroup(ctx context.Context, client *admin.Client, form url.Values) (string, error) {
	to, err := moment.ParsePlace(form.Get("to"), time.Now())
	if err != nil {
		return "", err
	}
	brokers, err := client.ResetGroup(ctx, form.Get("group"), form.Get("topic"), to)
	return changed("Reset", form.Get("group"), brokers), err
}

func deleteGroup(ctx context.Context, client *admin.Client, form url.Values) (string, error) {
	brokers, err := client.DeleteGroup(ctx, form.Get("group"))
	return changed("Deleted", form.Get("group"), brokers), err
}

func switchover(ctx context.Context, client *admin.Client, form url.Values) (string, error) {
	id, err := strconv.ParseInt(form.Get("id"), 10, 64)
	if err != nil {
		return "", fmt.Errorf("%q is not a brokerId", form.Get("id"))
	}
	handover, err := client.Switchover(ctx, form.Get("broker"), &id)
	return fmt.Sprintf("Broker %d is the master of %s.", handover.To, form.Get("broker")), err
}

func changed(verb, name string, brokers []string) string {
	return fmt.Sprintf("%s %s on %s.", verb, name, strings.Join(brokers, ", "))
}
