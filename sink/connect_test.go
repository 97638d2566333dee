package sink

import (
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"

	"mongo-sink/internal/advice"
)

func TestWriteConcern(t *testing.T) {
	for _, test := range []struct {
		options    string
		replicated bool
		want       string
	}{
		{"", true, `{"w":"majority"}`},
		{"w=2&journal=true", true, `{"w":2,"j":true}`},
		{"w=twoSites", true, `{"w":"twoSites"}`},
		{"", false, `{"w":1,"j":true}`},
		{"w=majority", false, `{"w":1,"j":true}`},
		{"journal=false", false, `{"w":1,"j":false}`},
		{"w=1", false, `{"w":1}`},
	} {
		uri, err := connstring.Parse("mongodb://host/?" + test.options)
		must(t, err)
		if got, _ := bson.MarshalExtJSON(writeConcern(uri, test.replicated), false, false); string(got) != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestAFailedSRVLookUpIsNoUsageError(t *testing.T) {
	err := uriError(connstring.ErrInvalidConnString, "mongodb+srv://me:secret@db.example.com/shop?srvMaxHosts=2")
	if advice.IsUsage(err) || err.Error() != "cannot look up the SRV records of db.example.com" {
		t.Errorf("got %v", err)
	}
}
