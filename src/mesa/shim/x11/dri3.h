// X11's DRI3 extension, played inside the client, so that a GPU's own GL driver can draw windows on any X server.
//
// With DRI3 the server hands out its GPU, and takes the client's buffers as pixmaps. Xvfb and remote displays lack it,
// and a desktop would hand out a real GPU. So the preloaded library replaces libxcb's functions for version 1.2: they
// open the simulated GPU, and back each buffer with an ordinary pixmap. The server's own Present extension then shows
// those, and paces the frames.
#pragma once

namespace tepui::shim {

// Mesa draws to and samples a program's own pixmaps without a word to the server, so each job is bracketed by these.
// They cost nothing unless the program has given Mesa such a pixmap, or has a pbuffer, which is one.
void fetch_program_pixmaps();
void send_program_pixmaps();

} // namespace tepui::shim
