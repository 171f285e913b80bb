package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testkit"
)

// counter is an object that a job is to raise to 2, one guarded write at a time.
type counter struct {
	Version, Count int
	Note           string
}

func (c *counter) RoundTrip(request *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if request.Method == http.MethodPut {
		var sent counter
		_ = json.NewDecoder(request.Body).Decode(&sent)
		if sent.Version != 0 && sent.Version != c.Version {
			w.WriteHeader(http.StatusConflict)
			return w.Result(), nil
		}
		*c = counter{c.Version + 1, sent.Count, sent.Note}
	}
	_ = json.NewEncoder(w).Encode(c)
	return w.Result(), nil
}

var errConflict = errors.New("conflict")

func call(ctx context.Context, transport http.RoundTripper, method string, object *counter) error {
	var body io.Reader
	if method == http.MethodPut {
		body = strings.NewReader(fmt.Sprintf(`{"Version":%d,"Count":%d,"Note":%q}`, object.Version, object.Count, object.Note))
	}
	request, _ := http.NewRequestWithContext(ctx, method, "http://127.0.0.1/counter", body)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	switch response.StatusCode {
	case http.StatusOK:
		return json.Unmarshal(text, object)
	case http.StatusConflict:
		return errConflict
	}
	return fmt.Errorf("%d: %s", response.StatusCode, text)
}

// raise is the job, with a flaw if one is named.
func raise(ctx context.Context, transport http.RoundTripper, flaw string) error {
	for previous := -1; ctx.Err() == nil; {
		var c counter
		err := call(ctx, transport, http.MethodGet, &c)
		switch {
		case err != nil && flaw == "takes a failed read for done", err == nil && c.Count == previous && flaw == "trusts a stale read":
			return nil
		case err == nil && c.Count >= 2:
			return nil
		case err == nil:
			if flaw == "writes unguarded" {
				c.Version = 0
			}
			c.Count++
			if err = call(ctx, transport, http.MethodPut, &c); err == nil {
				previous = c.Count - 1
			}
		}
		switch {
		case err == nil, flaw == "waits out everything", errors.Is(err, errConflict) && flaw != "stops on a conflict":
		case flaw == "swallows errors":
			return nil
		case flaw == "loses the reason":
			return errors.New("it failed")
		default:
			return err
		}
	}
	return ctx.Err()
}

func TestTheSweepCatchesBrokenJobs(t *testing.T) {
	if testing.Short() {
		t.Skip("-short breaks no reads")
	}
	for flaw, want := range map[string][]fault{
		"none":                         nil,
		"swallows errors":              {cancelled, denied, failed, refused, replyLost, throttled},
		"takes a failed read for done": {cancelled, denied, failed, refused, throttled},
		"trusts a stale read":          {stale},
		"waits out everything":         {denied},
		"loses the reason":             {denied},
		"writes unguarded":             {raced},
		"stops on a conflict":          {raced},
		"goes round the transport":     {cancelled, denied, failed, raced, refused, replyLost, stale, throttled},
	} {
		t.Run(flaw, func(t *testing.T) {
			caught, worlds := map[fault]bool{}, 0
			sweep(t, func(*testing.T) World[int] {
				server := &counter{Version: 1}
				worlds++
				return World[int]{
					Run: func(ctx context.Context, wrap Wrap) error {
						if flaw == "goes round the transport" && worlds > 1 {
							return raise(ctx, server, flaw)
						}
						return raise(ctx, wrap(server), flaw)
					},
					State: func() int { return server.Count },
					Meddle: func(Request) func() error {
						server.Version, server.Note = server.Version+1, "theirs"
						return func() error {
							if server.Note == "" {
								return errors.New("the note is gone")
							}
							return nil
						}
					},
				}
			}, func(_ *testing.T, f fault, _ error) { caught[f] = true })
			testkit.Equal(t, slices.Sorted(maps.Keys(caught)), want)
		})
	}
}
