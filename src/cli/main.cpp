#include "kshot/cli/command.hpp"

int main(int argc, char** argv) { return kshot::run_command_line(argc, argv); }
