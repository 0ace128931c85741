package report

import "testing"

func FuzzComment(f *testing.F) {
	f.Add("```\n/merge @team </details>", uint16(900))
	f.Add("[a](https://example.com) #12\r", uint16(0))
	f.Fuzz(func(t *testing.T, text string, most uint16) {
		r := filled(text)
		r.Revision, r.Base = text, text
		got := r.Comment(CommentOptions{MaxBytes: int(most), Link: forgeURL + text, LineURL: lineURL})
		if wantInert(t, got); most > 0 && len(got) > int(most) {
			t.Errorf("%d bytes in place of %d", len(got), most)
		}
	})
}
