package database

import "github.com/integrationserver/integrationserver/pkg/failure"

// summaryOf ends the sentence that tells a caller of an error. The database's own words name tables and quote values.
func summaryOf(kind failure.Kind, err error) string {
	switch {
	case kind != failure.Own:
		return " cannot do the work at present"
	case IsDuplicate(err):
		return " has such a record already"
	}
	return " has refused the message"
}
