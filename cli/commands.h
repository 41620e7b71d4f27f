/* The commands, in the order of the help. Each line stands for the descriptor cli_command_<name>
 * in <name>.c. The includer defines CLI_COMMAND. */
CLI_COMMAND(run)
CLI_COMMAND(convert)
CLI_COMMAND(list)
CLI_COMMAND(info)
CLI_COMMAND(compare)
CLI_COMMAND(stages)
CLI_COMMAND(fingerprint)
CLI_COMMAND(restore)
CLI_COMMAND(report)
CLI_COMMAND(phantom)
